package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/sidereal-scheduler/sidereal/config/data"
	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/internal/pluginhost"
)

// maxSchemas keeps the cache from growing with every plugin upgrade. Far fewer
// schemas are in use at once.
const maxSchemas = 1024

// schemaCache holds compiled schemas by their text.
type schemaCache struct {
	mu     sync.Mutex
	byText map[string]func() (*data.Schema, error)
}

// compiler returns a function that compiles a schema once. The compiling happens
// outside the lock, so that other plugins' runs do not wait for it.
func (c *schemaCache) compiler(text []byte) func() (*data.Schema, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	compile := c.byText[string(text)]
	if compile == nil {
		if c.byText == nil || len(c.byText) >= maxSchemas {
			c.byText = map[string]func() (*data.Schema, error){}
		}
		compile = sync.OnceValues(func() (*data.Schema, error) { return data.CompileSchema(text) })
		c.byText[string(text)] = compile
	}
	return compile
}

// renderedData is the cached JSON of a data map that has no references. It is valid for one schema.
type renderedData struct {
	schema *data.Schema
	// withheld is the plugin's list of withheld variables when the data was rendered.
	withheld []string
	json     []byte
}

func (r renderedData) isValidFor(schema *data.Schema, p *pluginhost.Plugin) bool {
	return r.schema == schema && slices.Equal(r.withheld, p.Withheld)
}

// render returns the call's data as JSON, with its references resolved. The data must match schemaText.
func (c *call) render(ctx context.Context, p *pluginhost.Plugin, schemaText []byte) ([]byte, error) {
	schema, err := c.worker.schemas.compiler(schemaText)()
	if err != nil {
		return nil, fmt.Errorf("plugin %q: %w", p.Name, err)
	}
	// Jobs can share their data without sharing their env files.
	constant := len(c.definition.EnvFiles) == 0
	if cached, ok := c.configState.rendered.Load(c.data); ok && constant && cached.(renderedData).isValidFor(schema, p) {
		return cached.(renderedData).json, nil
	}
	complete, err := c.withEnvFiles(ctx, c.dataWithWithheld(ctx, p.Withheld), p.Withheld)
	if err != nil {
		return nil, err
	}
	text, err := schema.RenderWithURL(complete, c.definition.URLKey(), func(ref data.Ref) (string, error) {
		constant = false
		return c.resolve(ctx, ref)
	})
	if err == nil && constant && c.configState.cacheSpace.Add(-1) >= 0 {
		c.configState.rendered.Store(c.data, renderedData{schema, p.Withheld, text})
	}
	return text, err
}

func (c *call) resolve(ctx context.Context, ref data.Ref) (string, error) {
	switch ref.Kind {
	case data.RefRun:
		return c.field(ref.Name)
	case data.RefInput:
		value, given := c.inputs[ref.Name]
		if !given && c.Job.InputSchemas.Has(ref.Name) {
			return "", data.ErrNoValue
		}
		return value, nil
	case data.RefAfter:
		return c.parentResult(ref)
	case data.RefEvent:
		return eventField(c.event, ref.Name), nil
	}
	return c.worker.opts.Secrets.ResolveContext(ctx, c.configState.dir, ref)
}

// eventField returns a field of an event's JSON as text, or "" if the field is missing.
func eventField(object []byte, name string) string {
	var fields map[string]json.RawMessage
	var text string
	if json.Unmarshal(object, &fields) != nil || json.Unmarshal(fields[name], &text) != nil {
		return string(fields[name]) // The field is missing, or is not a string.
	}
	return text
}

func (r *run) field(name string) (string, error) {
	switch name {
	case "run":
		return r.Run.String(), nil
	case "job":
		return r.Job.Key, nil
	case "partition":
		return r.Partition, nil
	case "trigger":
		return r.Trigger, nil
	case "scheduled_at":
		return event.FormatTime(r.ScheduledAt), nil
	case "started_at":
		return event.FormatTime(r.StartedAt), nil
	case "attempt":
		return strconv.Itoa(r.Attempt), nil
	case "node":
		return r.Node, nil
	case "file":
		return string(r.File), nil
	}
	return "", fmt.Errorf("a run has no field %q", name)
}
