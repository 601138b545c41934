package main

import (
	"bytes"
	"fmt"
)

const importedJobs = 10_000

// importSample describes a file to import. The arguments of job are a job's number, its minute and its hour.
type importSample struct{ format, header, job, footer string }

func importSamples() []importSample {
	return []importSample{
		{format: "crontab", job: "%[2]d %[3]d * * * cd /srv && php artisan report %[1]d >> report.log 2>&1\n"},
		{format: "cronjob", job: `---
apiVersion: batch/v1
kind: CronJob
metadata: {name: job%[1]d}
spec:
  schedule: %[2]d %[3]d * * *
  jobTemplate: {spec: {template: {spec: {containers: [{name: report, image: shop, command: [report]}]}}}}
`},
		{format: "quartz", header: "<job-scheduling-data><schedule>\n", footer: "</schedule></job-scheduling-data>\n", job: `
<job><name>job%[1]d</name><job-class>shop.Report</job-class></job>
<trigger><cron><name>t%[1]d</name><job-name>job%[1]d</job-name><cron-expression>0 %[2]d %[3]d * * ?</cron-expression></cron></trigger>
`},
		{format: "ofelia", job: "[job-exec \"job%[1]d\"]\nschedule = 0 %[2]d %[3]d * * *\ncontainer = shop\ncommand = report\n"},
		{format: "systemd", job: `# /etc/systemd/system/job%[1]d.timer
[Timer]
OnCalendar=%[3]d:%[2]d

# /etc/systemd/system/job%[1]d.service
[Service]
ExecStart=/bin/report

`},
	}
}

// imports times each importer on one large file.
func imports(b *bench) ([]figure, error) {
	s, err := b.newTestbed(oneNode())
	if err != nil {
		return nil, err
	}
	defer s.close()
	c := &callTimer{testbed: s}
	for _, sample := range importSamples() {
		file := bytes.NewBufferString(sample.header)
		for job := range b.scaled(importedJobs) {
			fmt.Fprintf(file, sample.job, job, job%60, job/60%24)
		}
		file.WriteString(sample.footer)
		if err := s.replace("input", file.Bytes(), 0o600); err != nil {
			return nil, err
		}
		c.command("import " + sample.format + " input")
	}
	return c.figures, c.err
}
