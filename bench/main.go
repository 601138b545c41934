// Bench measures the sidereal binary, and compares it with Quartz and River. See docs/performance.md.
//
// Each scenario creates a testbed: a folder with a jobs file and a no-op plugin, in which it starts real
// engines. The plugin writes each run to a run log. The scenario checks that every scheduled time ran
// exactly once, and returns its figures. The report has the median of each figure over all repeats.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	only     *regexp.Regexp
	repeats  int
	scale    int
	triggers int
	soak     time.Duration
	json     bool
	river    bool
	quartz   bool
	binary   string
	profile  string
	// prototype adds bench/prototype as a peer.
	prototype bool
	// baseline is the program that binary is compared with, or "".
	baseline string
}

// bench holds the state that all scenarios share.
type bench struct {
	options
	ctx context.Context
	// root is the module's folder. Programs are built in bin, and all other files go in scratch.
	root, bin, scratch string
	postgres           postgres
	quartzClassPath    string
	quartzCache        map[string]quartzResult
	triggerBed         *triggerBed
	current            scenario
	profiles           int
	failed             bool
}

type scenario struct {
	name  string
	store store
	run   func(*bench) ([]figure, error)
}

func (s scenario) String() string { return s.name + "/" + string(s.store) }

func scenarios() []scenario {
	return slices.Concat([]scenario{
		{"burst", inMemory, burstInMemory},
		{"burst", onSQLite, burstOnSQLite},
		{"burst-pool-100", onSQLite, wideBurstOnSQLite},
		{"burst-limit", onSQLite, burstWithWideLimit},
		{"burst-limit-full", onSQLite, burstWithFullLimit},
		{"blocked-partition", onSQLite, blockedPartition},
		{"blocked-partition", onPostgres, blockedPartition},
		{"burst", onPostgres, burstOnPostgres(1, "pg", 20)},
		{"burst-2-nodes", onPostgres, burstOnPostgres(2, "pg2", 15)},
		{"requests-pool-10", onPostgres, requests(10, 2)},
		{"requests-pool-1000", onPostgres, requests(1000, 1.25)},
		{"lateness", onSQLite, lateness(1000, "ram", limit(5))},
		{"lateness", onPostgres, lateness(50, "pg", timesPeer(atMost, 1))},
		{"10-jobs", onSQLite, fewJobs},
		{"100000-jobs", onSQLite, manyJobs},
		{"cron", "none", cronNext},
		{"command", onSQLite, command},
		{"10-running-commands", onSQLite, runningCommands},
		{"growth-jobs", onSQLite, growthOfJobs},
		{"growth-timers", onSQLite, growthOfStore(addTimers)},
		{"growth-history", onSQLite, growthOfStore(addHistory)},
		{"edit", onSQLite, editBySaving},
		{"edit-insert", onSQLite, editByInserting},
		{"edit-folder", onSQLite, editInFolder},
		{"edit-and-reload", onSQLite, editAndReload},
		{"reload-memory", onSQLite, memoryAfterReloads},
		{"stall-file-jobs", onSQLite, stallWithFileJobs},
		{"stall-added-jobs", onSQLite, stallWithAddedJobs},
		{"stall-triggers", onSQLite, stallWithTriggers},
		{"soak", onSQLite, soak},
	}, distantScenarios(), callScenarios(), triggerScenarios(onSQLite), triggerScenarios(onPostgres))
}

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := (&bench{options: parseFlags(), ctx: ctx}).run()
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags() options {
	o := options{only: regexp.MustCompile("")}
	flag.Func("only", fmt.Sprint("run the scenarios that match this `regexp`, of ", scenarios()), func(s string) (err error) {
		o.only, err = regexp.Compile(s)
		return err
	})
	flag.IntVar(&o.repeats, "repeats", 3, "how many times to run each scenario")
	flag.IntVar(&o.scale, "scale", 1, "divide the numbers of jobs and runs by this, for a quick try")
	flag.IntVar(&o.triggers, "triggers", 1_000_000, "how many added triggers the triggers-* scenarios have")
	flag.DurationVar(&o.soak, "soak", 0, "also run the soak test once, for this long (30m for a full one)")
	flag.BoolVar(&o.json, "json", false, "print JSON lines in place of a table")
	flag.BoolVar(&o.quartz, "quartz", true, "measure Quartz beside the scenarios that it has")
	flag.BoolVar(&o.river, "river", true, "measure River beside the requests on PostgreSQL")
	flag.BoolVar(&o.prototype, "prototype", false, "also measure a stripped-down prototype beside the bursts, requests and commands")
	flag.StringVar(&o.binary, "binary", "", "measure this `program`, in place of a fresh build")
	flag.StringVar(&o.baseline, "baseline", "", "also measure this `program`, and report its figures as the peer's")
	flag.StringVar(&o.profile, "profile", "", "record CPU profiles with perf, in this `folder`")
	flag.Parse()
	if flag.NArg() > 0 || o.repeats < 1 || o.scale < 1 || o.triggers < minTriggers*o.scale || o.soak != 0 && o.soak < minSoak {
		fmt.Fprintf(os.Stderr, "bench takes no arguments; --repeats and --scale must be 1 or more, --triggers at least %d times --scale, and --soak at least %s\n",
			minTriggers, minSoak)
		os.Exit(2)
	}
	return o
}

func (b *bench) run() (err error) {
	var chosen []scenario
	for _, s := range scenarios() {
		if b.only.MatchString(s.String()) && (s.name != "soak" || b.soak > 0) {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 {
		return errors.New("--only matches no scenario; --help lists them, and the soak scenario also needs --soak")
	}
	b.scratch, err = os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	defer b.postgres.close()
	if err := b.prepare(); err != nil {
		return err
	}
	var figures []figure
	for repeat := range b.repeats {
		b.quartzCache = map[string]quartzResult{}
		for _, s := range chosen {
			switch {
			case b.ctx.Err() != nil || s.name == "soak" && repeat > 0:
			case b.baseline != "":
				figures = append(figures, b.measureWithBaseline(s, repeat)...)
			default:
				figures = append(figures, b.measure(s)...)
			}
		}
		b.closeTriggerBed()
	}
	err = report(os.Stdout, summarize(figures), b.json)
	if err == nil && b.failed {
		err = errors.New("not every scenario passed")
	}
	return cmp.Or(err, b.ctx.Err())
}

func (b *bench) measure(s scenario) []figure {
	b.current = s
	log.Print(s)
	figures, err := s.run(b)
	if err != nil {
		b.fail(err)
		b.closeTriggerBed() // Its triggers may still be due.
	}
	for i := range figures {
		figures[i].scenario = s
		log.Printf("  %s: %s %s", figures[i].measure, rounded(figures[i].value), figures[i].unit)
	}
	return figures
}

// fail reports an error, and lets the other scenarios continue. A skipped scenario does not count as failed.
func (b *bench) fail(err error) {
	if _, ok := errors.AsType[skipped](err); ok {
		log.Printf("%s: skipped: %v", b.current, err)
		return
	}
	log.Printf("%s FAILED: %v", b.current, err)
	b.failed = true
}

// prepare builds the programs. With --profile they are kept beside the profiles, which need their symbols.
func (b *bench) prepare() error {
	goMod, err := output(exec.CommandContext(b.ctx, "go", "env", "GOMOD"))
	if err != nil {
		return err
	}
	b.root = filepath.Dir(strings.TrimSpace(string(goMod)))
	b.bin, err = filepath.Abs(cmp.Or(b.profile, b.scratch))
	if err != nil {
		return err
	}
	if b.binary == "" {
		b.binary, err = b.build(".", "sidereal")
		if err != nil {
			return err
		}
	}
	if b.baseline != "" {
		b.quartz = false
		b.prototype = false
	}
	if b.prototype {
		if _, err := b.build("bench/prototype", prototypeFile); err != nil {
			return err
		}
	}
	if b.quartz {
		if err := b.prepareQuartz(); err != nil {
			return err
		}
	}
	_, err = b.build("bench/noop", pluginFile)
	return err
}

func (b *bench) build(folder, name string) (string, error) {
	path := filepath.Join(b.bin, name)
	cmd := exec.CommandContext(b.ctx, "go", "build", "-buildvcs=false", "-o", path, ".")
	cmd.Dir = filepath.Join(b.root, folder)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := output(cmd)
	return path, err
}

// output runs a program and returns its standard output. Its standard error is passed through.
func output(cmd *exec.Cmd) ([]byte, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w", filepath.Base(cmd.Path), err)
	}
	return out, err
}

func (b *bench) scaled(n int) int { return max(1, n/b.scale) }

func (b *bench) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
	case <-b.ctx.Done():
	}
	return b.ctx.Err()
}
