package config

import "github.com/sidereal-scheduler/sidereal/config/data"

// maxCachedExclusions bounds parser.fullyExcluded in a triggerParser that is reused.
const maxCachedExclusions = 1000

// triggerParser parses triggers that are added at run time, one at a time. A paged trigger is compiled each time that it
// is due, and creating a parser and listing its keys cost more than the parsing. So each Config reuses its triggerParsers.
type triggerParser struct {
	*parser
	own triggerKeys
	// ownKeys point into own. blank is own with no key set.
	ownKeys []key
	blank   triggerKeys
	// inherited is the parsed form of policy.
	inherited policyKeys
	policy    *triggerPolicy
}

func (c *Config) getTriggerParser() *triggerParser {
	if c.triggerParsers != nil {
		if p, ok := c.triggerParsers.Get().(*triggerParser); ok {
			return p
		}
	}
	p := &triggerParser{parser: c.newRuntimeParser()}
	p.ownKeys = p.own.keys()
	p.blank = p.own // The copy includes the allowed choices, which the call to keys has filled in.
	return p
}

// putTriggerParser makes the parser available again, unless it has recorded anything about its last trigger.
func (c *Config) putTriggerParser(p *triggerParser) {
	if c.triggerParsers != nil && len(p.problems)+len(p.cfg.refusals)+len(p.cfg.warnings) == 0 && len(p.fullyExcluded) < maxCachedExclusions {
		c.triggerParsers.Put(p)
	}
}

// parseTrigger appends the trigger to owner.Triggers, or reports its problems. policy may be nil.
func (p *triggerParser) parseTrigger(owner *Job, spec *TriggerSpec, policy *triggerPolicy) {
	p.own = p.blank
	p.parseKeys(p.ownKeys, spec.toYAML(), "in a trigger")
	if policy != p.policy {
		p.policy = policy
		p.inherited = policyKeys{}
		p.parseTable(&p.inherited, policy.toYAML(), "in a job")
	}
	if !p.own.timingKey().isSet() {
		p.report(data.Position{}, "this trigger has no schedule", "give it cron, every or at")
		return
	}
	p.addTrigger(owner, &p.own, &p.inherited, data.Position{})
}
