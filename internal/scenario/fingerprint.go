package scenario

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/runtime/param"
)

// Files returns the files that s refers to, such as schedules and host files.
func (s *Scenario) Files() []string {
	var files []string
	visit(reflect.ValueOf(s), "", "", func(_ string, tag reflect.StructTag, value reflect.Value) {
		if tag.Get("path") == "true" && value.Kind() == reflect.String && value.String() != "" {
			files = append(files, value.String())
		}
	})
	for _, setting := range s.Params.All() {
		if about, _ := s.Params.Describe(setting.Key); about.Kind == param.KindPath && setting.Value != "" {
			files = append(files, setting.Value)
		}
	}
	return files
}

// Fingerprint writes, for hashing, all that a run of s depends on: each value,
// whether the user gave it, and the contents of its files. Comments, layout and
// the other points of a sweep leave no trace.
func (s *Scenario) Fingerprint(w io.Writer) error {
	var text []byte
	visit(reflect.ValueOf(s), "", "", func(key string, _ reflect.StructTag, value reflect.Value) {
		text = fmt.Appendf(text, "%q %t %#v\n", key, s.Has(key), value)
	})
	for _, setting := range s.Params.All() {
		text = fmt.Appendf(text, "%#v\n", setting)
	}
	_, err := w.Write(text)
	for _, name := range s.Files() {
		err = errors.Join(err, copyFile(w, name))
	}
	return err
}

func copyFile(w io.Writer, name string) error {
	// What is absent is for the run to report, and a pipe can be read only once.
	if info, _ := os.Stat(name); info == nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	size, err := io.Copy(w, file)
	_, sizeErr := fmt.Fprintln(w, size)
	return errors.Join(err, sizeErr, file.Close())
}

// visit calls leaf for each plain value that exported fields lead to, in a fixed order.
func visit(value reflect.Value, key string, tag reflect.StructTag, leaf func(key string, tag reflect.StructTag, value reflect.Value)) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !value.IsNil() {
			visit(value.Elem(), key, tag, leaf)
		}
	case reflect.Struct:
		for field, inner := range value.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if name == "-" || name == "" && options != "inline" {
				name = field.Name
			}
			if field.IsExported() {
				visit(inner, bind.Join(key, name), field.Tag, leaf)
			}
		}
	case reflect.Slice, reflect.Array:
		leaf(key, "", reflect.ValueOf(value.Len()))
		for i := range value.Len() {
			visit(value.Index(i), bind.Join(key, strconv.Itoa(i)), tag, leaf)
		}
	case reflect.Map:
		names := value.MapKeys()
		slices.SortFunc(names, func(a, b reflect.Value) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		for _, name := range names {
			visit(value.MapIndex(name), bind.Join(key, fmt.Sprint(name)), tag, leaf)
		}
	case reflect.Func, reflect.Chan:
	default:
		leaf(key, tag, value)
	}
}
