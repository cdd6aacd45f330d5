package site

import (
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/runtime/param"
)

// slurmPlugin is a kind of topology in topology.yaml, with the keys of its list and of an entry's name.
type slurmPlugin struct{ kind, list, name string }

var slurmPlugins = []slurmPlugin{{"tree", "switches", "switch"}, {"block", "blocks", "block"}, {"ring", "rings", "ring"}, {"torus3d", "toruses", "name"}}

// readSlurmYAML reads topology.yaml. Of its topologies it takes the default, or else the first that lists hosts.
func (s *Site) readSlurmYAML(src source) error {
	root, err := tree.Parse(src.name, []byte(src.text))
	if err != nil {
		return err
	}
	var (
		chosen    *tree.Node
		plugin    slurmPlugin
		isDefault bool
		names     []string
	)
	for _, topology := range root.Elements() {
		i := slices.IndexFunc(slurmPlugins, func(p slurmPlugin) bool { return topology.Get(p.kind) != nil })
		if i < 0 {
			continue
		}
		names = append(names, textOf(topology.Get("topology")))
		marked, _ := param.ParseBool(textOf(topology.Get("cluster_default"))) // false unless it says so
		if chosen == nil || marked && !isDefault {
			chosen, plugin, isDefault = topology, slurmPlugins[i], marked
		}
	}
	if chosen == nil {
		return place{src.name, 1}.errorf("no topology has a tree, blocks, rings or toruses, so the file names no hosts; give a dump of the fabric")
	}
	if len(names) > 1 {
		s.report.warn("%s has the topologies %s: took %s, and left out the others; cluster_default chooses", src.name, some(names), textOf(chosen.Get("topology")))
	}
	t, err := s.newSlurmTree(src)
	if err != nil {
		return err
	}
	for _, entry := range chosen.Get(plugin.kind).Get(plugin.list).Elements() {
		if err := t.readEntry(entry, plugin); err != nil {
			return err
		}
	}
	return t.connect()
}

func (t *slurmTree) readEntry(entry *tree.Node, plugin slurmPlugin) error {
	sw := &slurmSwitch{at: place{t.origin.file, entry.Pos.Line}, uncabled: plugin.kind != "tree"}
	sw.name = plainName(textOf(entry.Get(plugin.name)))
	if sw.name == "" {
		return sw.at.errorf("this entry has no name; add one, as in %s: a", plugin.name)
	}
	for _, f := range entry.Fields {
		if key := strings.ToLower(f.Key.Text); !slices.Contains([]string{plugin.name, "nodes", "children", "dims", "regions", "placements"}, key) {
			return place{t.origin.file, f.Key.Pos.Line}.errorf("topology.yaml has no key %.40q here; use nodes or children", f.Key.Text)
		}
	}
	for _, holder := range append([]*tree.Node{entry}, entry.Get("regions").Elements()...) {
		if err := t.expand(sw.at, textOf(holder.Get("nodes")), &sw.hosts); err != nil {
			return err
		}
	}
	if err := t.expand(sw.at, textOf(entry.Get("children")), &sw.children); err != nil {
		return err
	}
	return t.define(sw)
}

// textOf returns a value, or a list of them with commas.
func textOf(n *tree.Node) string {
	var texts []string
	for _, item := range n.Elements() {
		texts = append(texts, item.Text)
	}
	return strings.Join(texts, ",")
}
