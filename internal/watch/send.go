package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sidereal-scheduler/sidereal/engine/model"
)

const (
	// batchSize bounds one commit, which other jobs wait for.
	batchSize = 500
	// longOpen is how long a file may be idle and open for writing, before that is worth a warning.
	longOpen = 10 * time.Minute
)

// load reads what the store has seen, unless that is known. It leaves s.seen nil
// while the scheduler is not ready for the job's files, as just after a rename.
func (s *scanner) load(ctx context.Context, via *rule) error {
	if s.seen != nil {
		return nil
	}
	// Commands are taken in order, so the store then has the effect of all earlier ones.
	if ready, err := s.send(ctx, via, nil); err != nil || !ready {
		return err
	}
	files, err := s.opts.Seen(ctx, s.job)
	if err != nil {
		return err
	}
	s.seen = make(map[string]*record, len(files))
	for _, file := range files {
		s.seen[string(file.Path)] = recordOf(file)
	}
	return nil
}

// report has the scheduler forget the files that have gone, and run those that
// have settled, oldest first. What it refuses is left for another round.
func (s *scanner) report(ctx context.Context, rules []*rule, gone []model.SeenFile, settled []*candidate) error {
	slices.SortFunc(settled, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(a.version.modified, b.version.modified), cmp.Compare(a.path, b.path))
	})
	for _, r := range rules {
		own := slices.DeleteFunc(slices.Clone(settled), func(c *candidate) bool { return c.rule != r })
		for taken := true; taken && len(gone)+len(own) > 0; {
			forgotten := min(len(gone), batchSize)
			fresh := min(len(own), batchSize-forgotten)
			batch := append(slices.Clone(gone[:forgotten]), s.ready(own[:fresh])...)
			own = own[fresh:]
			if len(batch) == 0 {
				continue
			}
			var err error
			taken, err = s.send(ctx, r, batch)
			if err != nil {
				return err
			} else if taken {
				gone = gone[forgotten:]
			}
		}
	}
	return nil
}

// ready takes a last look at each file, since earlier batches may have taken a while.
func (s *scanner) ready(candidates []*candidate) (files []model.SeenFile) {
	for _, c := range candidates {
		if name := c.path[len(c.rule.root):]; s.opts.HoldsSecret != nil && s.opts.HoldsSecret(name) {
			s.warn(s.job+" passes over "+c.path, errors.New(
				"its name holds the value of an ${env:} or ${file:} reference, and those are never stored; rename it"))
			continue
		}
		if s.notifications.IsOpenForWriting(c.path) {
			if time.Since(c.since) > longOpen {
				s.warn(fmt.Sprintf("%s is waiting for %s", s.job, c.path), errors.New("a process still has it open for writing"))
			}
			continue
		}
		if info, err := os.Stat(c.path); err == nil && versionOf(info) == c.version {
			file := model.SeenFile{Job: s.job, Path: model.Path(c.path), Stamp: c.stamp()}
			if c.initial {
				file.PresentSince = changeTime(c.path)
			}
			files = append(files, file)
		}
	}
	return files
}

// changeTime returns when a file was last written or renamed. Unlike the modification time, a copy cannot preserve it.
func changeTime(path string) time.Time {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return time.Time{}
	}
	return time.Unix(stat.Ctim.Unix())
}

// send reports whether the scheduler took the files.
func (s *scanner) send(ctx context.Context, r *rule, files []model.SeenFile) (bool, error) {
	// Any change to a file removes what is stored under its other paths.
	var aliases []model.SeenFile
	for _, file := range files {
		if old := s.seen[string(file.Path)]; old != nil {
			for _, path := range old.storedPaths {
				if path != string(file.Path) && s.seen[path] == nil {
					aliases = append(aliases, model.SeenFile{Job: s.job, Path: model.Path(path)})
				}
			}
		}
	}
	replies, err := s.opts.Scheduler.Do(ctx, model.Command{Verb: model.DoFiles, Job: s.job, Trigger: r.Label, Files: append(aliases, files...)})
	if err != nil {
		s.seen = nil // The command may yet take effect.
		return false, err
	}
	if replies[0].Refusal != nil {
		return false, nil //nolint:nilerr // The trigger is paused, or not in force just now.
	}
	for _, file := range files {
		if file.Stamp == "" {
			delete(s.seen, string(file.Path))
		} else {
			s.seen[string(file.Path)] = recordOf(file)
		}
	}
	return true, nil
}
