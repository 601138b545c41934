package cli

import (
	"bufio"
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func runImport(input string, args ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	c := &console{stdout: &out, stderr: &errOut, out: bufio.NewWriter(&out)}
	root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(newImport(c))
	root.SetArgs(append([]string{"import"}, args...))
	root.SetIn(strings.NewReader(input))
	err = errors.Join(root.Execute(), c.out.Flush())
	return out.String(), errOut.String(), err
}

func TestImportPassesCheck(t *testing.T) {
	const quartz = "<job-scheduling-data><schedule>\n<job><name>j</name><job-class>B</job-class></job></schedule></job-scheduling-data>"
	path := writeConfig(t, quartz)
	for _, c := range []struct {
		input          string
		args           []string
		stdout, stderr string
	}{
		{"MAILTO=ops\n0 3 * * * backup", []string{"crontab", "-"}, `dir: "~"`, "stdin:1: warning: nothing is mailed to ops"},
		{"@daily no-such-user backup", []string{"system-crontab", "-"}, "user: no-such-user", "stdin:1: warning: to run a job as another user"},
		{"org.quartz.threadPool.threadCount=3", []string{"quartz", path, "--properties", "-"}, "size: 3", path + ":2: warning: the class B"},
	} {
		stdout, stderr, err := runImport(c.input, c.args...)
		if err != nil || !strings.Contains(stdout, c.stdout) || !strings.Contains(stderr, c.stderr) {
			t.Fatalf("%v: %v\n%s%s", c.args, err, stdout, stderr)
		}
		succeed(t, "check", "-f", writeConfig(t, stdout))
	}
}

func TestImportRefusals(t *testing.T) {
	for _, c := range []struct {
		args  []string
		want  string
		usage bool
	}{
		{[]string{"crontab", "-"}, "stdin:2: minute 61 is out of range", false},
		{[]string{"crontab", "lost"}, "cannot read lost: no such file", false},
		{[]string{"quartz", "-", "--properties", "lost"}, "cannot read lost", false},
		{[]string{"quartz-db", "mysql://db/shop"}, "URL is not a valid PostgreSQL URL", false},
		{[]string{"quartz-db", "url", "--jvm-timezone", "Mars"}, `--jvm-timezone: no IANA time zone is equivalent to "Mars"`, false},
		{[]string{"quartz-db", "url", "--json", "--no-triggers"}, "cannot be used with --no-triggers", true},
		{[]string{"anacron", "-"}, "give one of crontab, ", true},
		{[]string{"crontab", "-", "--properties", "p"}, "is for import quartz", true},
		{[]string{"quartz", "-", "--properties", "-"}, "only one of", true},
	} {
		stdout, _, err := runImport("@daily good\n61 * * * * bad", c.args...)
		if _, usage := errors.AsType[usageError](err); err == nil || !strings.Contains(err.Error(), c.want) || usage != c.usage || stdout != "" {
			t.Errorf("%v: printed %q (%v), want %s", c.args, stdout, err, c.want)
		}
	}
}
