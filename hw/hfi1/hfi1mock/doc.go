// Package hfi1mock holds generated mocks of the interfaces of package hfi1.
package hfi1mock
