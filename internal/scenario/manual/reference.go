package manual

import (
	"bytes"
	"cmp"
	_ "embed"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/runtime/param"
)

//go:embed reference.md.tmpl
var referenceTemplate string

type page struct {
	Sections []*section
	Params   []row
	Limits   []Limit
}

type section struct {
	Title, Help string
	Rows        []row
	path        string
	shape       *bind.Shape
}

type row struct{ Key, Type, Default, Help, Env string }

// ownSection is the fewest keys that earn a struct its own table.
const ownSection = 5

// Reference returns the reference in Markdown.
func (f Format) Reference() ([]byte, error) {
	p := &page{Limits: f.Limits}
	p.section("", "", f.Shape, f.Defaults)
	for _, d := range f.Params {
		r := row{Key: d.Key, Type: typeText(string(d.Kind), d.Min, d.Max, d.Choices), Default: cmp.Or(code(d.Default), "unset"), Help: d.Help, Env: code(d.Env...)}
		if d.Unset != "" {
			r.Type += ", or " + code(d.Unset)
		}
		if d.Levels != nil {
			r.Help += " Levels: " + strings.Join(d.Levels, ", ") + "."
		}
		p.Params = append(p.Params, r)
	}
	t, err := template.New("").Funcs(template.FuncMap{
		"anchor": anchor, "cell": strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`).Replace,
	}).Parse(referenceTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return out.Bytes(), err
}

func (p *page) section(path, help string, s *bind.Shape, defaults reflect.Value) {
	in := &section{Title: cmp.Or(path, "Top level"), Help: help, path: path, shape: s}
	keys := s.Keys
	for _, earlier := range p.Sections {
		// Keys that have no defaults of their own here need no second table.
		if own := without(keys, earlier.shape.Keys); !defaults.IsValid() && len(own) > 0 && len(keys)-len(own) == len(earlier.shape.Keys) {
			keys = own
			in.Help = in.Help + " It takes every key of " + link(earlier.Title) + " too."
		}
	}
	p.Sections = append(p.Sections, in)
	p.rows(in, "", keys, defaults)
}

// without returns the keys that are not declared among others.
func without(keys, others []bind.Key) []bind.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(k bind.Key) bool {
		return slices.ContainsFunc(others, func(o bind.Key) bool { return o.Name == k.Name && o.Help == k.Help })
	})
}

func (p *page) rows(in *section, prefix string, keys []bind.Key, defaults reflect.Value) {
	for _, key := range keys {
		var value reflect.Value
		if defaults.IsValid() {
			value = reflect.Indirect(defaults.FieldByIndex(key.Index))
		}
		r := row{Key: bind.Join(prefix, key.Name), Type: shapeText(key.Shape), Default: code(key.Default), Help: key.Help}
		inner, name := key.Shape, r.Key
		switch {
		case key.Required:
			r.Default = "required"
		case r.Default == "" && inner.Kind == bind.Leaf && value.IsValid() && !value.IsZero():
			r.Default = code(show(inner, value))
		}
		if inner.Kind == bind.List && inner.Elem.Kind == bind.Struct {
			inner = inner.Elem
			name += ".N"
			value = first(value)
		}
		path := bind.Join(in.path, name)
		apart := len(inner.Keys) >= ownSection
		if apart {
			r.Type += ": " + link(path)
		}
		in.Rows = append(in.Rows, r)
		if apart {
			p.section(path, key.Help, inner, value)
		} else {
			p.rows(in, name, inner.Keys, value)
		}
	}
}

func first(list reflect.Value) reflect.Value {
	if !list.IsValid() || list.Len() == 0 {
		return reflect.Value{}
	}
	return reflect.Indirect(list.Index(0))
}

func shapeText(s *bind.Shape) string {
	switch {
	case s.Kind == bind.Leaf && s.Path:
		return string(param.KindPath)
	case s.Kind == bind.Leaf:
		return typeText(s.Name, show(s, s.Min), show(s, s.Max), s.Choices)
	case s.Kind == bind.List && s.Len == 2:
		return "pair of " + shapeText(s.Elem)
	case s.Kind == bind.List && s.MaxLen > 0:
		return "list (up to " + strconv.Itoa(s.MaxLen) + ") of " + shapeText(s.Elem)
	case s.Kind == bind.List:
		return "list of " + shapeText(s.Elem)
	case s.Kind == bind.Map:
		return "names, each with " + shapeText(s.Elem)
	}
	return "keys"
}

func typeText(name, least, most string, choices []string) string {
	switch {
	case choices != nil && name == string(param.KindList):
		return "list of " + code(choices...)
	case choices != nil:
		return code(choices...)
	case least != "" && most != "":
		return name + ", " + least + " to " + most
	case least != "":
		return name + ", from " + least
	case most != "":
		return name + ", up to " + most
	}
	return name
}

func code(words ...string) string {
	if joined := strings.Join(words, "`, `"); joined != "" {
		return "`" + joined + "`"
	}
	return ""
}

func link(title string) string { return "[" + title + "](#" + anchor(title) + ")" }

func anchor(title string) string {
	return strings.NewReplacer(".", "", " ", "-").Replace(strings.ToLower(title))
}
