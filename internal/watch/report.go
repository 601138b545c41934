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
	// openWarningDelay is how long a file may stay unchanged and open for writing before a warning is logged.
	openWarningDelay = 10 * time.Minute
)

// loadSeen reads the seen files from the store, unless it already has. It leaves s.seen nil
// while the scheduler does not accept the job's files, for example just after a rename.
func (s *scanner) loadSeen(ctx context.Context, r *rule) error {
	if s.seen != nil {
		return nil
	}
	// Commands are applied in order. So after this empty one, the store has the effect of all earlier ones.
	if ready, err := s.send(ctx, r, nil); err != nil || !ready {
		return err
	}
	files, err := s.opts.Seen(ctx, s.job)
	if err != nil {
		return err
	}
	s.seen = make(map[string]*seenFile, len(files))
	for _, file := range files {
		s.seen[string(file.Path)] = parseSeenFile(file)
	}
	return nil
}

// report tells the scheduler to forget the deleted files, and to run the settled ones,
// oldest first. If the scheduler refuses a batch, a later scan reports it again.
func (s *scanner) report(ctx context.Context, rules []*rule, deleted []model.SeenFile, settled []*pendingFile) error {
	slices.SortFunc(settled, func(a, b *pendingFile) int {
		return cmp.Or(cmp.Compare(a.version.modified, b.version.modified), cmp.Compare(a.path, b.path))
	})
	for _, r := range rules {
		matched := slices.DeleteFunc(slices.Clone(settled), func(p *pendingFile) bool { return p.rule != r })
		for len(deleted)+len(matched) > 0 {
			deletedCount := min(len(deleted), batchSize)
			matchedCount := min(len(matched), batchSize-deletedCount)
			batch := slices.Concat(deleted[:deletedCount], s.recheck(matched[:matchedCount]))
			matched = matched[matchedCount:]
			if len(batch) == 0 {
				continue
			}
			accepted, err := s.send(ctx, r, batch)
			if err != nil {
				return err
			}
			if !accepted {
				break
			}
			deleted = deleted[deletedCount:]
		}
	}
	return nil
}

// recheck returns the files that can be reported now. Earlier batches may have taken a while, so it checks each file again.
func (s *scanner) recheck(settled []*pendingFile) (files []model.SeenFile) {
	for _, p := range settled {
		if name := p.path[len(p.rule.root):]; s.opts.HoldsSecret != nil && s.opts.HoldsSecret(name) {
			s.warn(s.job+" skips "+p.path, errors.New(
				"its name contains the value of an ${env:} or ${file:} reference, and such values are never stored; rename it"))
			continue
		}
		if s.notifications.IsOpenForWriting(p.path) {
			if time.Since(p.unchangedSince) > openWarningDelay {
				s.warn(fmt.Sprintf("%s is waiting for %s", s.job, p.path), errors.New("a process still has it open for writing"))
			}
			continue
		}
		if info, err := os.Stat(p.path); err == nil && versionOf(info) == p.version {
			file := model.SeenFile{Job: s.job, Path: model.Path(p.path), Stamp: p.stamp()}
			if p.foundAtStart {
				file.PresentSince = changeTime(p.path)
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

// send reports whether the scheduler accepted the files.
func (s *scanner) send(ctx context.Context, r *rule, files []model.SeenFile) (bool, error) {
	// When a file changes, its entries under other paths are removed from the store.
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
	replies, err := s.opts.Scheduler.Do(ctx, model.Command{Verb: model.DoReportFiles, Job: s.job, Trigger: r.Label, Files: append(aliases, files...)})
	if err != nil {
		s.seen = nil // The command may still be applied, so the store must be read again.
		return false, err
	}
	if replies[0].Refusal != nil {
		return false, nil //nolint:nilerr // The trigger is paused, or is not in the active config.
	}
	for _, file := range files {
		if file.Stamp == "" {
			delete(s.seen, string(file.Path))
		} else {
			s.seen[string(file.Path)] = parseSeenFile(file)
		}
	}
	return true, nil
}
