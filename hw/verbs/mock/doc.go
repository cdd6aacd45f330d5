// Package mock holds gomock mocks of the verbs interfaces, for testing what a
// program does when a device call fails.
package mock
