package worker

import (
	"context"

	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/watch"
)

// updateFilePath gives the run the current path of its watched file. The file's folder
// may have been moved since the request was queued, or a link to it removed.
func (r *run) updateFilePath(ctx context.Context) {
	if r.File == nil || r.worker.opts.Outputs == nil {
		return
	}
	paths := watch.OtherPaths(r.Job.Watches, string(r.File))
	if len(paths) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, storeReadTimeout)
	defer cancel()
	record, err := r.worker.opts.Outputs.Run(ctx, r.Run)
	if err != nil || record.Detail == nil {
		return // The run uses the recorded path.
	}
	for _, path := range paths {
		if watch.IsAt(model.SeenFile{Path: r.File, Stamp: record.Detail.Stamp}, path) {
			r.File = model.Path(path)
			return
		}
	}
}
