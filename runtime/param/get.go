package param

import "github.com/simrun/simrun/hw/host"

// A nil *Values holds the defaults. Slices are shared and must not be changed.

// Get returns the value.
func (d Int) Get(v *Values) int { return get(v, d.Key, "", d.Default) }

// IsSet reports whether the user gave the value.
func (d Int) IsSet(v *Values) bool { return v.find(d.Key, "") != nil }

// Get returns the value.
func (d Ints) Get(v *Values) []int { return get(v, d.Key, "", d.Default) }

// At returns the level's own value, or else the general one.
func (d Ints) At(v *Values, level string) []int { return get(v, d.Key, level, d.Default) }

// IsSetAt reports whether the user gave the value that At returns.
func (d Ints) IsSetAt(v *Values, level string) bool { return v.find(d.Key, level) != nil }

// Get returns the value.
func (d Bytes) Get(v *Values) int64 { return get(v, d.Key, "", d.Default) }

// IsSet reports whether the user gave the value.
func (d Bytes) IsSet(v *Values) bool { return v.find(d.Key, "") != nil }

// Get returns the value.
func (d Duration) Get(v *Values) host.Time { return get(v, d.Key, "", d.Default) }

// Get returns the value.
func (d Bandwidth) Get(v *Values) float64 { return get(v, d.Key, "", d.Default) }

// Get returns the value.
func (d Bool) Get(v *Values) bool { return get(v, d.Key, "", d.Default) }

// IsSet reports whether the user gave the value.
func (d Bool) IsSet(v *Values) bool { return v.find(d.Key, "") != nil }

// Get returns the value.
func (d Text) Get(v *Values) string { return get(v, d.Key, "", d.Default) }

// At returns the level's own value, or else the general one.
func (d Text) At(v *Values, level string) string { return get(v, d.Key, level, d.Default) }

// Get returns the value.
func (d List) Get(v *Values) []string { return get(v, d.Key, "", d.Default) }

// IsSet reports whether the user gave the value.
func (d List) IsSet(v *Values) bool { return v.find(d.Key, "") != nil }

func get[T any](v *Values, key, level string, byDefault T) T {
	if e := v.find(key, level); e != nil {
		return e.value.(T)
	}
	return byDefault
}
