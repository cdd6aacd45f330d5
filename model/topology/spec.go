package topology

// Spec describes a topology. Its tags declare the scenario keys under `cluster.topology`.
type Spec struct {
	Kind string `yaml:"kind" choices:"switch,fat-tree,dragonfly,torus" help:"The shape."`
}
