package bind

import (
	"cmp"
	"errors"
	"slices"

	"github.com/simrun/simrun/internal/scenario/tree"
)

// mostErrors is as many as a user will read at once.
const mostErrors = 20

// Report gathers mistakes.
type Report struct {
	errs  []*tree.Error
	added int
}

// Len returns how many mistakes were added, repeats included.
func (r *Report) Len() int { return r.added }

// Full reports whether it is no use to look for more.
func (r *Report) Full() bool { return len(r.errs) >= mostErrors }

// Add records the mistakes that err is or joins, if it is not nil. It leaves out
// repeats, which aliases and sweeps make.
func (r *Report) Add(err error) {
	for _, one := range Split(err) {
		e, ok := errors.AsType[*tree.Error](one)
		if !ok {
			e = &tree.Error{Message: one.Error()}
		}
		r.added++
		if !r.Full() && !slices.ContainsFunc(r.errs, func(seen *tree.Error) bool { return *seen == *e }) {
			r.errs = append(r.errs, e)
		}
	}
}

// Place records what a check of the value n found, if err is not nil. An error
// with a method "Key() string" lands on that path beneath n.
func (r *Report) Place(err error, n *tree.Node, path string) {
	for _, one := range Split(err) {
		var key string
		if keyed, ok := one.(interface{ Key() string }); ok {
			key = keyed.Key()
		}
		_, pos, _ := n.Find(key)
		r.Add(pos.Errorf(Join(path, key), "%v", one))
	}
}

// IsMap reports whether n holds keys and values, or nothing. If not, that is a mistake.
func (r *Report) IsMap(n *tree.Node, path string) bool {
	if n.Kind == tree.Map || n.Kind == tree.Null {
		return true
	}
	r.Add(n.Pos.Errorf(path, "found %v; give keys and values, as in {key: value}", n.Kind))
	return false
}

// Err joins the mistakes in the order of their lines, or returns nil.
func (r *Report) Err() error {
	slices.SortStableFunc(r.errs, func(a, b *tree.Error) int { return cmp.Compare(a.Line, b.Line) })
	var errs []error
	for _, e := range r.errs {
		errs = append(errs, e)
	}
	if r.Full() {
		errs = append(errs, &tree.Error{File: r.errs[0].File, Message: "there may be more mistakes; mend these first"})
	}
	return errors.Join(errs...)
}

// Split undoes [errors.Join].
func Split(err error) []error {
	switch joined, ok := err.(interface{ Unwrap() []error }); {
	case ok:
		var all []error
		for _, one := range joined.Unwrap() {
			all = append(all, Split(one)...)
		}
		return all
	case err != nil:
		return []error{err}
	}
	return nil
}
