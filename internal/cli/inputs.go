package cli

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/client"
	"github.com/sidereal-scheduler/sidereal/config"
)

// typedInputs converts the values of --input to the types that the running scheduler's job declares.
func (t *target) typedInputs(ctx context.Context, job string, texts map[string]string) (client.Inputs, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	detail, err := t.client.Job(ctx, job)
	if err != nil {
		return nil, err
	}
	schemas, err := config.ParseInputSchemas(detail.InputSchemas)
	return schemas.FromText(texts), err
}
