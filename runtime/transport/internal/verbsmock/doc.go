// Package verbsmock holds generated mocks of the interfaces of package verbs.
package verbsmock

//go:generate go tool mockgen -write_package_comment=false -destination mock.go -package verbsmock -source ../../../../hw/verbs/verbs.go
