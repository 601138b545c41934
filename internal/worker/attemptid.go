package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/sidereal-scheduler/sidereal/engine/event"
	"github.com/sidereal-scheduler/sidereal/engine/model"
	"github.com/sidereal-scheduler/sidereal/internal/store"
)

// randomBase is the base in which the random parts of an id are written.
const randomBase = 36

// attemptID identifies one call of a plugin. A plugin marks its work in another system with it,
// so that a later run can ask whether that work is left over from a crash.
type attemptID struct {
	run event.RunID
	// folder identifies the state folder of the engine that made the call. node is a hash of its node's name.
	folder, node string
	call         uint64
}

func (id attemptID) String() string {
	text := id.run.Append(make([]byte, 0, 64))
	text = append(append(text, '-'), id.folder...)
	text = append(append(text, '-'), id.node...)
	return string(strconv.AppendUint(append(text, '-'), id.call, randomBase))
}

func parseAttemptID(text string) (attemptID, bool) {
	parts := strings.Split(text, "-")
	if len(parts) != 4 {
		return attemptID{}, false
	}
	run, ok := event.ParseRunID(parts[0])
	call, err := strconv.ParseUint(parts[3], randomBase, 64)
	return attemptID{run: run, folder: parts[1], node: parts[2], call: call}, ok && err == nil
}

// attemptID returns the id of the run's latest call.
func (r *run) attemptID() attemptID {
	return attemptID{run: r.Run, folder: r.worker.folderID, node: r.worker.hashNode(r.Node), call: r.callID.Load()}
}

// nodeHash caches the shortHash of a node's name.
type nodeHash struct{ name, hash string }

func (w *Worker) hashNode(name string) string {
	cached := w.nodeHash.Load()
	if cached == nil || cached.name != name {
		cached = &nodeHash{name, shortHash(name)}
		w.nodeHash.Store(cached)
	}
	return cached.hash
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}

// folderID identifies a state folder. It stays the same when the engine restarts or its container is
// replaced. It is not read from a file, because a copy of the folder must get another id.
// Without a folder, the id is random.
func folderID(dir string) string {
	info, err := os.Stat(dir)
	if err != nil {
		return strconv.FormatUint(rand.Uint64(), randomBase)
	}
	// The containers of one machine share the boot id, but not the host name.
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	machine := string(bootID)
	if err != nil {
		machine, _ = os.Hostname() // The rest still tells the folders of one machine apart.
	}
	stat := info.Sys().(*syscall.Stat_t)
	return shortHash(fmt.Sprintln(machine, dir, stat.Dev, stat.Ino))
}

// AttemptEnded implements pluginhost.Scheduler.
func (c *call) AttemptEnded(ctx context.Context, text string) (bool, error) {
	id, ok := parseAttemptID(text)
	switch {
	case !ok:
		return false, nil
	case id.folder == c.worker.folderID:
		// Only one engine can lock the folder, so the attempt is in progress here or nowhere.
		return !c.worker.isInProgress(id), nil
	case id.run == c.Run:
		return c.isRetry(), nil
	case c.worker.opts.Outputs == nil:
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeReadTimeout)
	defer cancel()
	record, err := c.worker.opts.Outputs.Run(ctx, id.run)
	if errors.Is(err, store.ErrNoRun) {
		return false, nil
	}
	// A scheduler that was restored from a copy of this store uses the same run ids. So the
	// record must also be from the same node, and have an outcome that can leave work behind.
	wasCutOff := record.Status == model.Interrupted || record.Status == model.Cancelled ||
		record.Status == model.Failed && record.Reason == event.ReasonCrash
	return err == nil && wasCutOff && shortHash(record.Node) == id.node, err
}

func (w *Worker) isInProgress(id attemptID) bool {
	r := w.find(id.run)
	return r != nil && r.attemptID() == id
}
