package simtest

var RunDevicesWithPatience = runDevices
