package scenario

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/ompirules"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

// rulesVersion is the newest version of the format of rules files.
const rulesVersion = 1

type rulesFile struct {
	Version int         `yaml:"version" min:"1" required:"true"`
	Rules   []coll.Rule `yaml:"rules" maxlen:"10000" required:"true"`
}

var rulesFormat = sync.OnceValue(func() *bind.Shape {
	return bind.Of(reflect.TypeFor[rulesFile](), map[reflect.Type]*bind.Scalar{reflect.TypeFor[schedule.Op](): bind.Enum(schedule.Ops())})
})

// Rules is what a rules file holds, be it simrun's or Open MPI's.
type Rules struct {
	List []coll.Rule
	// OpenMPI is set for a file of Open MPI's, and Warnings name its rows that are not in the list.
	OpenMPI  *ompirules.File
	Warnings []string
}

// OpenRules reads and checks a rules file, which may name a user's own algorithms.
func OpenRules(path string, own ...*schedule.Algorithm) (*Rules, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, &Error{File: path, Message: fmt.Sprintf("%v; name a file that `simrun tune --out` wrote", cause(err))}
	}
	return ParseRules(path, data, own...)
}

// ParseRules is [OpenRules] for the contents of a file.
func ParseRules(name string, data []byte, own ...*schedule.Algorithm) (*Rules, error) {
	s := &Scenario{Params: defaultParams()}
	foreign, err := s.decodeRules(name, data)
	if err != nil {
		return nil, err
	}
	settings, err := s.Collectives(own...)
	if err != nil {
		return nil, err
	}
	return &Rules{settings.Rules(), foreign, s.Warnings}, nil
}

func (r *reader) readRules(s *Scenario) {
	setting, _ := s.Params.Setting(coll.RulesKey)
	if setting.Value == "" {
		return
	}
	data, err := readBytes(setting.Value)
	if err != nil {
		r.Add(s.Errorf(coll.RulesKey, "%s: %v; name a file that `simrun tune --out` wrote", setting.Value, cause(err)))
		return
	}
	_, err = s.decodeRules(setting.Value, data)
	r.Add(err)
	if err == nil && len(s.Rules) == 0 {
		s.warnf(coll.RulesKey, "%s names no algorithm that simrun has, so this has no effect", setting.Value)
	}
}

// decodeRules sets the scenario's rules. It returns the file too, if that is Open MPI's.
func (s *Scenario) decodeRules(name string, data []byte) (*ompirules.File, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, &Error{File: name, Message: err.Error()}
	}
	if !ompirules.Is(string(text)) {
		return nil, s.decodeOwnRules(name, text)
	}
	f, err := ompirules.Parse(string(text))
	if at, ok := errors.AsType[*ompirules.Error](err); ok {
		return nil, &Error{File: name, Line: at.Line, Message: at.Text}
	}
	var remarks []ompirules.Remark
	s.Rules, remarks = f.Rules()
	for _, r := range remarks {
		s.Warnings = append(s.Warnings, r.In(name))
	}
	return f, nil
}

func (s *Scenario) decodeOwnRules(name string, text []byte) error {
	root, err := tree.Parse(name, text)
	if err != nil {
		return err
	}
	if err := checkVersion(root, rulesVersion); err != nil {
		return err
	}
	if root.Kind != tree.Map || root.Get("cluster") != nil {
		return root.Pos.Errorf("", "this is no rules file; `simrun tune --out` writes one")
	}
	var f rulesFile
	var d bind.Decoder
	d.Fresh(&f, rulesFormat(), root, "")
	if d.Len() == 0 && len(f.Rules) == 0 {
		return root.Pos.Errorf("rules", "there are none; `simrun tune --out` writes some")
	}
	s.Rules, s.rulesSource = f.Rules, root
	return d.Err()
}

// Collectives returns the settings that the parameters and the rules make, among the
// built-in algorithms and a user's own. A mistake in either is an [*Error].
func (s *Scenario) Collectives(own ...*schedule.Algorithm) (*coll.Settings, error) {
	settings, err := coll.NewSettings(s.Params, own...)
	if err == nil {
		settings, err = settings.WithRules(s.Rules)
	}
	if refused, ok := errors.AsType[*coll.SettingError](err); ok {
		return nil, s.Errorf(refused.Key, "%s", refused.Cause)
	}
	if refused, ok := errors.AsType[*coll.RuleError](err); ok && s.rulesSource != nil {
		path := fmt.Sprintf("rules.%d.%s", refused.Index, refused.Key)
		_, pos, _ := s.rulesSource.Find(path)
		return nil, pos.Errorf(path, "%s", refused.Cause)
	}
	return settings, err
}

// FormatRules returns a rules file that starts with a comment.
func FormatRules(comment string, rules []coll.Rule) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# %s\nversion: %d\nrules:\n", strings.Trim(strconv.Quote(comment), `"`), rulesVersion)
	for _, r := range rules {
		var keys keyList
		keys.add("op", r.Op.String(), true)
		keys.add("ranks", strconv.Itoa(r.Ranks), r.Ranks > 0)
		keys.add("nodes", strconv.Itoa(r.Nodes), r.Nodes > 0)
		keys.add("from_ranks", strconv.Itoa(r.FromRanks), r.FromRanks > 0)
		keys.add("below_ranks", strconv.Itoa(r.BelowRanks), r.BelowRanks > 0)
		keys.add("from_bytes", param.FormatSize(r.From), r.From > 0)
		keys.add("below_bytes", param.FormatSize(r.Below), r.Below > 0)
		keys.add("all_blocks", "true", r.AllBlocks)
		keys.add("named", "true", r.Named)
		keys.addShape(r.Shape)
		keys.add("segment", param.FormatSize(r.Segment), r.Segment > 0)
		if len(r.Levels) > 0 {
			keys = append(keys, "levels:")
		}
		for _, level := range r.Levels {
			inner := keyList{"level: " + word(level.Grouper)}
			inner.addShape(level.Shape)
			inner.add("messages", "true", level.Messages)
			keys = append(keys, "  - {"+strings.Join(inner, ", ")+"}")
		}
		fmt.Fprintf(&out, "  - %s\n", strings.Join(keys, "\n    "))
	}
	return out.Bytes()
}

type keyList []string

func (k *keyList) add(key, value string, present bool) {
	if present {
		*k = append(*k, key+": "+value)
	}
}

func (k *keyList) addShape(s coll.Shape) {
	radix := func(r []int) string {
		if len(r) == 1 {
			return strconv.Itoa(r[0])
		}
		return strings.ReplaceAll(fmt.Sprint(r), " ", ", ")
	}
	k.add("algorithm", word(s.Algorithm), s.Algorithm != "")
	k.add("radix", radix(s.Radix), len(s.Radix) > 0)
	k.add("radix_out", radix(s.RadixOut), len(s.RadixOut) > 0)
}

var plainWord = regexp.MustCompile(`^[a-z]\w*$`)

func word(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return strconv.Quote(name)
}
