package pluginhost

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

// RunSchema returns the schema of the process that takes the plugin's next run.
// It can differ from Schema only for a script, because each new process of a
// script reads its other files as they are then. Its errors are those of Run.
func (p *Plugin) RunSchema(ctx context.Context) ([]byte, error) {
	if !p.script {
		return p.Schema, nil
	}
	pr := p.acquire()
	defer p.release(pr, false, false)
	err := pr.awaitReady(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, pr.crash()
	}
	return schemaIn(pr.description), nil
}

// schemaIn gives a plugin that describes no schema one that accepts any object.
func schemaIn(description *proto.Description) []byte {
	if description.GetSchema() == "" {
		return []byte(`{"type":"object"}`)
	}
	return []byte(description.GetSchema())
}
