package config

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// The exec plugin passes each unknown key of its data to the command as a variable. So a setting
// that is misspelled or indented under data has no effect, and no schema can detect it.

// execKeys are the keys of data that exec reads itself.
var execKeys = []string{"command", "env", "dir", "stdin", "shell", "user"}

// dataVariable returns the name of the environment variable that holds a key of exec's data.
func dataVariable(key string) string {
	return "SIDEREAL_DATA_" + strings.ToUpper(keySeparators.Replace(key))
}

var keySeparators = strings.NewReplacer("-", "_", ".", "_", " ", "_")

// foldKey removes the differences of case and separators, as between run_as and runAs.
func foldKey(key string) string {
	return strings.ReplaceAll(strings.ToLower(keySeparators.Replace(key)), "_", "")
}

// IsReservedDataKey reports whether a key of exec's data is one of exec's own,
// or resembles a job key closely enough for an error or a warning.
func IsReservedDataKey(key string) bool {
	return resemblesUserKey(key) || similarJobKey(foldKey(key)) != ""
}

// checkUserKey refuses a key that was probably meant as user, because the command
// would run with the scheduler's privileges.
func (p *parser) checkUserKey(job *Job, v *data.Value) {
	if v.Get("command") == nil && v.Get("image") == nil {
		return // Each trigger adds the command, and is checked with it.
	}
	for _, f := range v.Fields {
		if slices.Contains(execKeys, f.Key) {
			continue
		}
		if f.Key == "users" && !isScalar(f.Value) {
			continue // A list of users is data.
		}
		if resemblesUserKey(f.Key) && !mentionsVariable(v, dataVariable(f.Key)) {
			p.refuse(job, f.Pos, "the data key "+quote(f.Key)+" looks like user, but does not change the account that runs the command",
				"write user; if it is data for the command, rename it or pass it in env")
		}
	}
}

// userSynonyms are what other tools call the account that a command runs as.
var userSynonyms = []string{"runas", "runasuser", "runasusername", "runuser", "asuser", "execuser", "becomeuser", "sudouser", "setuser", "setuid"}

func resemblesUserKey(key string) bool {
	key = foldKey(key)
	if slices.Contains([]string{"use", "used", "uses", "usher", "uber"}, key) {
		return false
	}
	if strings.HasPrefix(key, "user") && strings.TrimRight(key, "0123456789") != key {
		return false // user1, user2 and so on are data.
	}
	return slices.Contains(userSynonyms, key) || data.IsTypo(key, "user")
}

// mentionsVariable reports whether the command, in any language, or its input names the variable.
func mentionsVariable(v *data.Value, name string) bool {
	mentions := func(text *data.Value) bool {
		return strings.Contains(text.Text, name) && slices.Contains(strings.FieldsFunc(text.Text, func(r rune) bool {
			return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
		}), name)
	}
	return slices.ContainsFunc([]*data.Value{v.Get("command"), v.Get("stdin")}, func(text *data.Value) bool {
		return text != nil && (mentions(text) || slices.ContainsFunc(text.Items, mentions))
	})
}

// dataKeyWarnings lists the keys of a command's data that look like job keys.
func dataKeyWarnings(job *Job, v *data.Value) (found Problems) {
	for _, f := range fieldsOf(v) {
		if slices.Contains(job.ownDataKeys(), f.Key) {
			continue
		}
		meant := similarJobKey(foldKey(f.Key))
		if meant == "" || meant == "user" && v.Get("user") != nil {
			continue
		}
		variable := dataVariable(f.Key)
		if mentionsVariable(v, variable) {
			continue
		}
		remedy := "write " + meant + " outside data"
		if slices.Contains(execKeys, meant) {
			remedy = "write " + meant
		} else if meant == "group" {
			remedy += ", or user: USER:GROUP for the account's group"
		}
		found = append(found, Problem{
			Pos:    f.Pos,
			Cause:  fmt.Sprintf("the data key %s looks like the job key %s, but only sets the variable %s", quote(f.Key), meant, variable),
			Remedy: remedy + "; if it is data for the command, rename it or pass it in env",
		})
	}
	return found
}

// similarJobKey returns the job key that a folded key resembles, or "".
func similarJobKey(key string) string {
	if meant, ok := jobKeySpellings()[key]; ok {
		return meant
	}
	// The other keys are one letter away from too many ordinary words.
	for _, meant := range []string{"command", "stdin", "shell", "timeout", "timezone", "overlap", "retry", "recover", "misfire", "priority", "jitter"} {
		if strings.HasPrefix(key, meant[:1]) && data.IsTypo(key, meant) {
			return meant
		}
	}
	return ""
}

// jobKeySpellings maps folded keys, and their common synonyms, to job keys.
var jobKeySpellings = sync.OnceValue(func() map[string]string {
	spellings := map[string]string{
		"cmd": "command",
		"evn": "env", "envs": "env", "envvars": "env",
		"cwd": "dir", "chdir": "dir", "workdir": "dir", "workingdir": "dir", "workingdirectory": "dir",
		"retries": "retry", "schedule": "cron",
		// These are often a login for another system, so they are not refused.
		"username": "user", "uid": "user",
	}
	for _, k := range new(jobKeys).keys() {
		// These are far more often data than a misplaced key.
		if !slices.Contains([]string{"name", "description", "data", "start", "end", "days", "user"}, k.name) {
			spellings[foldKey(k.name)] = k.name
		}
	}
	return spellings
})
