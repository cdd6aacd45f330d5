package param

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Bool declares a switch.
type Bool struct {
	Key     string
	Default bool
	Help    string
	Env     []string
}

// Describe implements [Decl].
func (d Bool) Describe() Description {
	return Description{Key: d.Key, Kind: KindBool, Default: strconv.FormatBool(d.Default), Help: d.Help, Env: d.Env}
}

func (d Bool) parse(text string, _ Source) (any, error) { return ParseBool(text) }

// Text declares free text.
type Text struct {
	Key     string
	Default string
	// Path says that the text names a file, which a scenario gives from its own folder.
	Path        bool
	Help        string
	Env, Levels []string
}

// Describe implements [Decl].
func (d Text) Describe() Description {
	kind := KindText
	if d.Path {
		kind = KindPath
	}
	return Description{Key: d.Key, Kind: kind, Default: d.Default, Help: d.Help, Env: d.Env, Levels: d.Levels}
}

func (d Text) parse(text string, _ Source) (any, error) { return text, nil }

// List declares several words, written as a list or with commas between them.
type List struct {
	Key     string
	Default []string
	// Choices, if any, are the only words allowed.
	Choices []string
	// Check, if not nil, refuses a bad list.
	Check func([]string) error
	Help  string
	Env   []string
}

// Describe implements [Decl].
func (d List) Describe() Description {
	return Description{Key: d.Key, Kind: KindList, Default: format(d.Default), Choices: d.Choices, Help: d.Help, Env: d.Env}
}

func (d List) parse(text string, _ Source) (any, error) {
	list := words(text)
	if d.Choices != nil {
		for i, word := range list {
			var err error
			if list[i], err = ParseChoice(word, d.Choices); err != nil {
				return nil, err
			}
		}
	}
	if d.Check != nil {
		return list, d.Check(list)
	}
	return list, nil
}

// words splits "a,b", "a b" or "[a, b]".
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '[' || r == ']' || unicode.IsSpace(r) })
}

// format writes a value as parsing expects it.
func format(value any) string {
	switch value.(type) {
	case []int, []string:
		return strings.Join(words(fmt.Sprint(value)), ",")
	}
	return fmt.Sprint(value)
}

// ParseBool reads true or false, 1 or 0, yes or no, on or off.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "1", "yes", "y", "on":
		return true, nil
	case "false", "0", "no", "n", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false; write one of those", text)
}

// ParseChoice returns the choice that text names, whatever its letter case, and
// whether it joins words with hyphens or underscores.
func ParseChoice(text string, choices []string) (string, error) {
	word := fold(text)
	for _, choice := range choices {
		if fold(choice) == word {
			return choice, nil
		}
	}
	all := strings.Join(choices, ", ")
	if near, ok := Nearest(text, choices); ok {
		return "", fmt.Errorf("%q is not known; did you mean %q? The choices are %s", text, near, all)
	}
	return "", fmt.Errorf("%q is not known; use one of %s", text, all)
}

func fold(word string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_")
}

// Nearest returns the candidate most like word, and whether word could be a slip for it.
func Nearest(word string, candidates []string) (nearest string, likely bool) {
	const longest = 100 // the distance takes quadratic time
	word = fold(word[:min(len(word), longest)])
	least := 0
	for i, candidate := range candidates {
		folded := fold(candidate)
		distance := levenshtein.ComputeDistance(word, folded)
		if len(word) >= 3 && (strings.HasSuffix(folded, "."+word) || strings.HasPrefix(folded, word)) {
			distance = min(distance, 2)
		}
		if i == 0 || distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest, nearest != "" && least < len(word) && least <= max(2, len(word)/3)
}
