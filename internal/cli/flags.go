package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sidereal-scheduler/sidereal/config"
	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/schedule"
)

// variableKey is the annotation that holds a flag's environment variable. Cobra's own flags have none.
const variableKey = "variable"

// bindEnvVars gives each flag its SIDEREAL_* variable, and says so in its help.
func bindEnvVars(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		bindEnvVars(sub)
	}
	flags := cmd.Flags()
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Name == "trigger" || f.Name == "event" || f.Name == "partition" {
			return // Jobs get SIDEREAL_TRIGGER, SIDEREAL_EVENT and SIDEREAL_PARTITION, and a job may call sidereal.
		}
		if f.Name == "var" {
			return // Each variable has its own SIDEREAL_VAR_NAME.
		}
		name := "SIDEREAL_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		f.Usage += " [$" + name + "]"
		_ = flags.SetAnnotation(f.Name, variableKey, []string{name}) // The flag exists.
	})
}

// readEnvVars fills the flags that were not given. An empty variable counts as unset.
func readEnvVars(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		for _, name := range f.Annotations[variableKey] {
			value := os.Getenv(name)
			if value == "" || f.Changed {
				continue
			}
			if list, ok := f.Value.(pflag.SliceValue); ok {
				err = errors.Join(err, list.Replace(strings.Split(value, ",")))
			} else if f.Value.Set(value) != nil {
				err = errors.Join(err, fmt.Errorf("%s is %q; %s", name, value, remedyFor(f)))
			}
		}
	})
	return err
}

// singleValue rejects a flag that is given twice with different values. pflag would silently keep the last one.
type singleValue struct {
	pflag.Value
	flag *pflag.Flag
}

// conflictingValues is the error of singleValue.
type conflictingValues struct{ flag, first, second string }

func (e conflictingValues) Error() string {
	remedy := "give it once"
	if e.flag == "config" {
		remedy = "give it once; to use several files, put them in a folder and name the folder"
	}
	return fmt.Sprintf("--%s is given twice, as %q and %q; %s", e.flag, e.first, e.second, remedy)
}

func (v singleValue) Set(text string) error {
	before := v.String()
	if err := v.Value.Set(text); err != nil {
		return err
	}
	if v.flag.Changed && v.String() != before {
		return conflictingValues{v.flag.Name, before, v.String()}
	}
	return nil
}

// rejectConflictingValues applies singleValue to every flag that does not take a list.
func rejectConflictingValues(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		rejectConflictingValues(sub)
	}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if _, isList := f.Value.(pflag.SliceValue); !isList {
			f.Value = singleValue{f.Value, f}
		}
	})
}

func remedyFor(f *pflag.Flag) string {
	single, _ := f.Value.(singleValue)
	if c, ok := single.Value.(choice); ok {
		return "give it one of " + strings.Join(c.options, ", ")
	}
	if f.Value.Type() == "bool" {
		return "give it true or false"
	}
	return "give it a whole number, 0 or more"
}

// explainFlag adds a remedy to pflag's errors.
func explainFlag(cmd *cobra.Command, err error) error {
	if conflict, ok := errors.AsType[conflictingValues](err); ok {
		return conflict
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return fmt.Errorf("--%s is %q; %s", bad.GetFlag().Name, bad.GetValue(), remedyFor(bad.GetFlag()))
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		if near, ok := data.Nearest(unknown.GetSpecifiedName(), names); ok {
			return fmt.Errorf("%w; did you mean --%s?", err, near)
		}
	}
	return err
}

const defaultConfigPath = "jobs.yaml"

func configFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "config", "f", defaultConfigPath, "the `PATH` of the jobs file, or of a folder of them")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml") // The flag exists.
}

// varFlag is only for commands that load the config themselves. It cannot change a running scheduler's values.
func varFlag(cmd *cobra.Command) {
	cmd.Flags().StringArray("var", nil, "override a default under vars, as `NAME=VALUE`; may be repeated [$SIDEREAL_VAR_NAME]")
}

// exportVars turns each --var into its environment variable, from which every load of the config reads it.
func exportVars(flags *pflag.FlagSet) error {
	flag := flags.Lookup("var")
	if flag == nil {
		return nil
	}
	given := map[string]string{}
	for _, assignment := range flag.Value.(pflag.SliceValue).GetSlice() {
		name, value, hasValue := strings.Cut(assignment, "=")
		if !hasValue {
			return fmt.Errorf("--var is %q; write NAME=VALUE, such as stage=prod", assignment)
		}
		if first, repeated := given[name]; repeated && first != value {
			return conflictingValues{"var " + name, first, value}
		}
		given[name] = value
		variable, err := config.VarOverride(name)
		if err != nil {
			return fmt.Errorf("--var: %w", err)
		}
		if err := os.Setenv(variable, value); err != nil {
			return fmt.Errorf("--var %s: %w", name, err)
		}
	}
	return nil
}

func stateDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "state-dir", "", "the state `FOLDER` (default .sidereal next to the config)")
	_ = cmd.MarkFlagDirname("state-dir") // The flag exists.
}

func jsonFlag(cmd *cobra.Command, on *bool) {
	cmd.Flags().BoolVar(on, "json", false, "print JSON, one object per line")
}

// choice is the value of a flag that takes one of a few words.
type choice struct {
	chosen  *string
	options []string
}

func (c choice) String() string { return *c.chosen }
func (c choice) Type() string   { return "word" }

func (c choice) Set(word string) error {
	if !slices.Contains(c.options, word) {
		return errors.ErrUnsupported // explainFlag replaces this error.
	}
	*c.chosen = word
	return nil
}

func choiceFlag(cmd *cobra.Command, chosen *string, name, usage string, options ...string) {
	cmd.Flags().Var(choice{chosen, options}, name, usage+": "+strings.Join(options, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(options, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
}

// rejectEmpty rejects an empty value. It usually comes from an unset shell variable, and ignoring it would widen the command's effect.
func rejectEmpty(flags *pflag.FlagSet, names ...string) error {
	for _, name := range names {
		if f := flags.Lookup(name); f.Changed && f.Value.String() == "" {
			return usagef("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// expectArgs checks that a command is given the named arguments. Those in
// brackets may be left out.
func expectArgs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
			needed := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.HasPrefix(name, "[") })
			return fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(needed, " and "))
		}
		if len(args) <= len(names) {
			return nil
		}
		extra := args[len(names)]
		if _, err := os.Stat(extra); err == nil && cmd.Flags().Lookup("config") != nil {
			return fmt.Errorf("unexpected argument %q; to name the config, write -f %s", extra, extra)
		}
		return fmt.Errorf("unexpected argument %q", extra)
	}
}

// parseTime parses a flag's time. One without an offset is in zone, and a
// relative one counts from base.
func parseTime(flag, text string, zone *time.Location, base time.Time) (time.Time, error) {
	at, err := schedule.ParseTime(text, zone, base)
	if err != nil {
		return time.Time{}, usagef("%s: %w", flag, err)
	}
	return at, nil
}

// maxRange bounds a time range, so that sums of durations cannot overflow.
const maxRange = 36525 * 24 * time.Hour

// parseRange parses --from and --until. A relative --until counts from --from.
func parseRange(from, until string, zone *time.Location) (p schedule.Period, err error) {
	p.From, err = parseTime("--from", from, zone, now())
	if err != nil {
		return p, err
	}
	p.Until, err = parseTime("--until", until, zone, p.From)
	switch {
	case err != nil:
	case p.Until.Before(p.From):
		err = usagef("--until %s is before --from %s; give a later time, or a duration such as +7d", until, from)
	case p.Until.Sub(p.From) > maxRange:
		err = usagef("--until %s is past the limit of 100 years from --from; give an earlier time", until)
	}
	return p, err
}

// now returns the current time in whole seconds, so that times counted from it have no fractions.
func now() time.Time { return time.Now().Truncate(time.Second) }
