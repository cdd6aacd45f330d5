// Package hfi1mock holds generated mocks of the interfaces of package hfi1.
package hfi1mock

//go:generate go tool mockgen -write_package_comment=false -destination mock.go -package hfi1mock github.com/simrun/simrun/hw/hfi1 Library,Endpoint,Queue
