package config

import (
	"slices"
	"strings"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// Access is what a token may do.
type Access string

// The access levels. Each includes the ones before it.
const (
	AccessRead    Access = "read"
	AccessTrigger Access = "trigger"
	AccessAdmin   Access = "admin"
)

// Token is a token for the API's port.
type Token struct {
	// Name is the token's key in api.tokens, or else api.token or api.read_token.
	Name string
	// Key is the path of the setting that has Value.
	Key string
	// Value has its references unresolved. It may be a literal secret.
	Value  string
	Access Access
	// Jobs are the keys and globs of the jobs that the token is limited to. Empty means all jobs.
	Jobs []string
	// jobPositions has the position of each item of Jobs.
	jobPositions []data.Position
}

// AllTokens returns api.token and api.read_token, if they are set, followed by the named tokens.
func (a *API) AllTokens() []Token {
	unnamed := []Token{
		{Name: "api.token", Key: "api.token", Value: a.Token, Access: AccessAdmin},
		{Name: "api.read_token", Key: "api.read_token", Value: a.ReadToken, Access: AccessRead},
	}
	return append(slices.DeleteFunc(unnamed, func(t Token) bool { return t.Value == "" }), a.Tokens...)
}

type tokenKeys struct {
	token  secretSetting
	access choiceSetting
	jobs   globListSetting
}

func (k *tokenKeys) keys() []key {
	return []key{
		{"token", &k.token, `a long random value, such as "${file:/run/secrets/token}"`,
			required, "The token's value, which must differ from that of every other token."},
		{"access", k.access.withOptions(string(AccessRead), string(AccessTrigger), string(AccessAdmin)), "read, trigger or admin",
			required, "`read` changes nothing. `trigger` can also request runs. `admin` can do everything."},
		{"jobs", &k.jobs, "the keys or globs of jobs, such as [billing/*]",
			"all jobs", "A list of job keys or globs. The token can read or change only the jobs that match."},
	}
}

// addTokens adds the named tokens to api. Its messages quote neither names nor values, because a typing error can
// turn a token into a name.
func (p *parser) addTokens(api *API, items []namedItem[tokenKeys]) {
	for _, item := range items {
		k := item.keys
		sameValue := func(other Token) bool { return other.Value == k.token.value }
		switch {
		case item.invalid || k.token.invalid:
		case !isTokenName(item.name):
			p.report(item.pos, "this token's name is not valid", "use at most 64 ASCII letters, digits, - and _")
		case !k.token.isSet():
			p.report(item.pos, "this token has no value", `add one, such as token: "${file:/run/secrets/token}"`)
		case !k.access.isSet():
			p.report(item.pos, "this token has no access level", "add access: read, trigger or admin")
		case slices.ContainsFunc(api.AllTokens(), sameValue):
			p.report(k.token.pos(), "this token is the same as another one", "use a different value for each token")
		}
		// An invalid token is listed too, so that its variable is withheld from jobs.
		token := Token{
			Name: item.name, Key: "api.tokens." + item.name + ".token", Value: k.token.value, Access: Access(k.access.value), Jobs: k.jobs.get(),
		}
		for _, glob := range k.jobs.items {
			token.jobPositions = append(token.jobPositions, glob.Pos)
		}
		api.Tokens = append(api.Tokens, token)
	}
}

// tokenWarnings reports each key or glob in a token's jobs that matches no job.
func (c *Config) tokenWarnings() (found Problems) {
	if len(c.API.Plugins) > 0 {
		return nil // The job may be one that is added through the API.
	}
	for _, token := range c.API.Tokens {
		for i, glob := range token.Jobs {
			matches := func(job *Job) bool { return job.Listener == nil && MatchGlob(glob, job.Key) }
			if c.Job(glob) == nil && !slices.ContainsFunc(c.Jobs, matches) {
				found = append(found, Problem{
					Pos: token.jobPositions[i], Cause: quote(glob) + " matches no job in the config",
					Remedy: "check the name; a job in a group has the key GROUP/NAME",
				})
			}
		}
	}
	return found
}

func isTokenName(name string) bool {
	const maxLength = 64
	return len(name) <= maxLength && data.IsVariableName("_"+strings.ReplaceAll(name, "-", "_"))
}

// IsGlob reports whether text has a character that is special in a glob.
func IsGlob(text string) bool { return strings.ContainsAny(text, `*?[\`) }
