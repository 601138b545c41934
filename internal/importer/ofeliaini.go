package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gobs/args"
)

// iniReader reads Ofelia's INI file. mcuadros's Ofelia parses it with gcfg, which follows the syntax
// of Git's config. netresearch's parses it with go-ini. The two differ in quotes and backslashes.
type iniReader struct {
	*ofeliaReader
	lines []string
	jobs  map[[2]string]*ofeliaJob
	// current receives the settings, and notes receives the notes about them.
	current *section
	notes   *node
	// comments holds the comment lines since the last setting.
	comments []string
}

var (
	iniHeader = lazyRegexp(`^\[\s*([\w-]+)\s*(?:"((?:[^"\\]|\\.)*)"|([^"\]]*?))\s*\]\s*([;#].*)?$`)
	iniKey    = lazyRegexp(`^(\pL[\pL\d_.-]*)[\s\pZ]*(?:([=:])[\s\pZ]*(.*)|[;#].*)?$`)
)

func (r *ofeliaReader) readINI(source string) {
	f := &iniReader{ofeliaReader: r, lines: strings.Split(source, "\n"), jobs: map[[2]string]*ofeliaJob{}}
	for i := 0; i < len(f.lines) && len(r.problems) < maxProblems; i++ {
		switch line := strings.TrimSpace(f.lines[i]); {
		case line == "":
		case line[0] == '#' || line[0] == ';':
			f.comments = append(f.comments, "# "+strings.TrimSpace(strings.TrimLeft(line, "#;")))
		case r.rejectBinary(i+1, line):
		case line[0] == '[':
			f.readHeader(i+1, line)
		default:
			i += f.readSetting(i+1, line)
		}
	}
}

func (f *iniReader) readHeader(number int, line string) {
	f.current = new(section)
	f.notes = &f.root
	found := iniHeader().FindStringSubmatch(line)
	if found == nil {
		f.reject(number, "this is not a valid section header", `write [global], or a kind and a name such as [job-exec "backup"]`)
		return
	}
	kind := strings.ToLower(found[1])
	name := strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(found[2]) + found[3]
	switch {
	case kind == "global" || kind == "docker":
		f.current = &f.global
	case isJobKind(kind) && strings.TrimSpace(name) == "":
		f.reject(number, "this job has no name", fmt.Sprintf(`write [%s "NAME"]`, kind))
	case isJobKind(kind):
		job := f.jobs[[2]string{kind, name}]
		if job == nil {
			job = &ofeliaJob{section: section{line: number}, kind: kind, name: name}
			f.jobs[[2]string{kind, name}] = job
			f.sources = append(f.sources, job)
		}
		f.current = &job.section
		f.notes = &job.notes
	case strings.HasPrefix(kind, "job"):
		f.reject(number, fmt.Sprintf("%.80q is not a kind of job", kind), "write job-exec, job-run, job-local, job-service-run or job-compose")
	default:
		f.todo(&f.root, number, "the section %.80q is left out, because it has no equivalent", strings.TrimSpace(kind+" "+name))
	}
	f.keepComments()
}

// keepComments gives the pending comments to the current job. Other sections are not in the output.
func (f *iniReader) keepComments() {
	if f.notes != &f.root {
		f.notes.comment(f.comments...)
	}
	f.comments = nil
}

// readSetting reads a setting, and returns the number of further lines that its value takes.
func (f *iniReader) readSetting(number int, line string) int {
	found := iniKey().FindStringSubmatch(line)
	switch {
	case found == nil:
		f.reject(number, "this line is not a setting, a section header or a comment", "write KEY = VALUE, or start it with ;")
		return 0
	case f.current == nil:
		f.reject(number, "this setting is not in a section", "move it below [global] or a job's header")
		return 0
	}
	f.keepComments()
	key := strings.ToLower(found[1])
	if found[2] == "" { // gcfg reads a key with no value as true.
		if !iniFlag().MatchString(key) {
			f.reject(number, fmt.Sprintf("%.80q has no value", key), "write KEY = VALUE")
		}
		f.current.add(key, "true", number)
		return 0
	}
	value := f.chooseValue(number, key, found[3])
	if value.problem != "" {
		f.reject(number, value.problem, `put the whole value in double quotes, and write \" and \\ for a quote and a backslash inside it`)
	}
	if key == "command" && value.comment != "" && strings.Count(value.text, "'")%2 == 1 {
		f.todo(f.notes, number, "Ofelia read the rest of this line as a comment, from the %c inside the quotes, and so does the import; complete the command", value.comment[0])
	} else if comment := strings.TrimSpace(strings.TrimLeft(value.comment, "#;")); comment != "" {
		f.comments = []string{"# " + key + ": " + comment}
		f.keepComments()
	}
	if f.OfeliaVersion == OfeliaNetresearch {
		value.text = iniInterpolation().ReplaceAllStringFunc(value.text, f.variables.mark)
	} else if use := iniInterpolation().FindStringSubmatch(value.text); use != nil && f.OfeliaVersion == "" {
		f.todo(f.notes, number, "${%s} stays text, as in mcuadros's Ofelia; netresearch's replaces it from its environment, and --ofelia-version netresearch keeps that", use[2])
	}
	f.current.add(key, value.text, number)
	return value.moreLines
}

var iniFlag = lazyRegexp(`^(no-overlap|tty|[a-z]+-only-on-error|smtp-tls-skip-verify)$`)

// iniValue is a value as one of the parsers reads it.
type iniValue struct {
	text, comment, problem string
	moreLines              int
}

// chooseValue reads a value as the user's version does. If that is not known, it chooses the
// parser that the value seems to be written for. It reports any difference between the two.
func (f *iniReader) chooseValue(number int, key, raw string) iniValue {
	original := readGcfgValue(raw, f.lines[number:])
	fork := readGoINIValue(raw, f.lines[number:])
	useFork := f.OfeliaVersion == OfeliaNetresearch
	if f.OfeliaVersion == "" && strings.Count(fork.text, `"`)%2 == 0 && fork.problem == "" {
		escapedForGcfg := strings.HasPrefix(raw, `"`) && !strings.HasPrefix(raw, `"""`) || strings.Contains(raw, `\"`)
		useFork = original.problem != "" || !escapedForGcfg
	}
	same := original.text == fork.text || key == "command" && slices.Equal(args.GetArgs(original.text), args.GetArgs(fork.text))
	chosen, other := original, fork
	chosenName, otherName := "mcuadros's", "netresearch's"
	if useFork {
		chosen, other = fork, original
		chosenName, otherName = otherName, chosenName
	}
	if same && other.problem == "" || chosen.problem != "" {
		return chosen
	}
	difference := "handles its quotes or backslashes differently"
	if other.problem != "" {
		difference = "refuses it"
	} else if key == "command" { // Other values may be secrets that the output leaves out.
		difference = fmt.Sprintf("reads it as %.200q", other.text)
	}
	report := f.note
	if f.OfeliaVersion == "" && other.problem == "" {
		report = f.todo
	}
	report(f.notes, number, "%s is read as in %s Ofelia; %s %s", key, chosenName, otherName, difference)
	return chosen
}

// readGcfgValue removes every unescaped double quote. A ; or # outside double quotes starts a comment.
func readGcfgValue(raw string, following []string) (v iniValue) {
	var b strings.Builder
	quoted := false
	kept := 0 // The length without the unquoted blanks at the end.
	for i := 0; i < len(raw) && v.comment == ""; i++ {
		switch c := raw[i]; {
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ';' || c == '#'):
			v.comment = raw[i:]
			continue
		case c == '\\' && i == len(raw)-1 && !quoted && v.moreLines < len(following):
			raw = following[v.moreLines]
			v.moreLines++
			i = -1
		case c == '\\':
			i++
			escape := strings.Index(`"\nt`, raw[i:min(i+1, len(raw))])
			if i == len(raw) || escape < 0 || escape > 0 && !quoted {
				v.problem = "this value has a backslash that is not a valid escape"
				return v
			}
			b.WriteByte("\"\\\n\t"[escape])
		default:
			b.WriteByte(c)
			if !quoted && (c == ' ' || c == '\t') {
				continue
			}
		}
		kept = b.Len()
	}
	if quoted {
		v.problem = "this value has a double quote that is not closed"
	}
	v.text = b.String()[:kept]
	return v
}

// readGoINIValue removes only the quotes around a whole value. A ; or # starts a comment even inside them.
func readGoINIValue(raw string, following []string) (v iniValue) {
	for _, quote := range []string{`"""`, "`"} {
		if rest, found := strings.CutPrefix(raw, quote); found {
			return readGoINIBlock(rest, quote, following)
		}
	}
	if strings.HasSuffix(raw, `\`) {
		var b strings.Builder
		for ; strings.HasSuffix(raw, `\`) && v.moreLines < len(following); v.moreLines++ {
			b.WriteString(raw[:len(raw)-1])
			raw = strings.TrimSpace(following[v.moreLines])
		}
		v.text = b.String() + raw
		return v
	}
	v.text = raw
	if at := strings.IndexAny(raw, "#;"); at >= 0 {
		v.text = strings.TrimSpace(raw[:at])
		v.comment = raw[at:]
	}
	if inner := unquote(v.text); inner != v.text && !strings.Contains(inner, v.text[:1]) {
		v.text = inner
	}
	return v
}

// readGoINIBlock reads a value up to its closing quote, which can be on a later line.
func readGoINIBlock(line, quote string, following []string) (v iniValue) {
	var b strings.Builder
	for ; !strings.Contains(line, quote); v.moreLines++ {
		if v.moreLines == len(following) {
			return iniValue{problem: "this value starts with " + quote + ", which is not closed"}
		}
		b.WriteString(line + "\n")
		line = following[v.moreLines]
	}
	v.text = b.String() + line[:strings.LastIndex(line, quote)]
	return v
}
