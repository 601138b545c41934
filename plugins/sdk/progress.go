package sdk

import (
	"strings"
	"sync"
	"time"

	"github.com/sidereal-scheduler/sidereal/plugins/proto"
)

const (
	// progressDelay is the shortest time between two messages to the host.
	progressDelay = 200 * time.Millisecond
	// maxProgressText is far more than the engine keeps, so that the engine can recognise a secret before it cuts the text.
	maxProgressText = 16 << 10
)

// Progress reports how much of its work the run has done. total is 0 if it is not known. The
// message is one line of up to 200 bytes, and may be empty. While the attempt is in progress, the
// command line and the dashboard show the latest report, updated about once a second.
//
// Progress never waits, so a job can call it for every item, from any goroutine.
func (r *Run) Progress(done, total int64, message string) {
	if r.conn != nil {
		r.conn.progress.report(r.conn, done, total, message)
	} else if recorder, ok := r.Scheduler.(testRecorder); ok {
		recorder.RecordProgress(done, total, message)
	}
}

// testRecorder is implemented by the Scheduler of package sdktest.
type testRecorder interface {
	RecordProgress(done, total int64, message string)
	RecordCheckpoint(state []byte) error
}

// progressSender sends a run's latest report to the host, at most once per progressDelay.
type progressSender struct {
	mu          sync.Mutex
	done, total int64
	message     string
	// changed is true if the latest report has not been sent. active is true while sendChanges runs.
	changed, active bool
}

func (p *progressSender) report(conn *runConn, done, total int64, message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done = done
	p.total = total
	p.message = message
	p.changed = true
	if !p.active {
		p.active = true
		go p.sendChanges(conn)
	}
}

func (p *progressSender) sendChanges(conn *runConn) {
	for report := p.take(); report != nil; report = p.take() {
		// Sending fails only if the host is gone or the run has ended.
		_ = conn.send(&proto.PluginMessage{Kind: &proto.PluginMessage_Progress{Progress: report}})
		time.Sleep(progressDelay)
	}
}

// take returns the report to send, or nil if it has not changed.
func (p *progressSender) take() *proto.Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.changed {
		p.active = false
		return nil
	}
	p.changed = false
	message := p.message[:min(len(p.message), maxProgressText)]
	return &proto.Progress{Done: p.done, Total: p.total, Message: strings.ToValidUTF8(message, "\uFFFD")}
}
