package secret

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/sirupsen/logrus"

	"github.com/sidereal-scheduler/sidereal/config/data"
)

// EnvFiles is the result of reading a job's env files.
type EnvFiles struct {
	Variables map[string]string
	// Warnings do not quote the files, which have secrets.
	Warnings []string
}

// ReadEnvFiles reads env files as Compose reads them. A later file overrides an earlier one.
// lookUp gives the variables that a file can refer to, besides those of the files. Values that
// look like secrets are masked in output and errors.
func (k *Keeper) ReadEnvFiles(ctx context.Context, dir string, paths []string, lookUp func(string) (string, bool)) (*EnvFiles, error) {
	files := &EnvFiles{Variables: map[string]string{}}
	for _, path := range paths {
		from := sourceOf(dir, data.Ref{Kind: data.RefFile, Name: path})
		text, err := k.readContext(ctx, from)
		if err != nil {
			return nil, fmt.Errorf("cannot read the env_file %s: %w", path, err)
		}
		var unset []string
		err = addEnvFile(text, files.Variables, func(name string) (string, bool) {
			value, found := lookUp(name)
			if _, inFiles := files.Variables[name]; !found && !inFiles {
				unset = append(unset, name)
			}
			return value, found
		})
		if err != nil {
			return nil, fmt.Errorf("the env_file %s is invalid: %w", path, err)
		}
		for name, value := range files.Variables {
			k.LearnLikely(inheritedSecrets([]string{name + "=" + value}))
		}
		if line := firstLineUsing(text, unset); line > 0 {
			files.Warnings = append(files.Warnings, fmt.Sprintf(
				"line %d of the env_file %s uses a variable that is not set, so that part of the value is empty; if the $ is literal, put the value in single quotes", line, path))
		}
	}
	return files, nil
}

var (
	// plainReference matches $NAME and ${NAME}, which have no default. It also matches the escapes of a $.
	plainReference = regexp.MustCompile(`[$\\]\$|\$(\w+)|\$\{(\w+)\}`)
	// literalLine matches a comment, or the start of a value in single quotes.
	literalLine = regexp.MustCompile(`^\s*(#|[^=]*=\s*')`)
)

// firstLineUsing returns the number of the first line that uses one of the variables without a default, or 0.
func firstLineUsing(text string, names []string) int {
	for i, line := range strings.Split(text, "\n") {
		for _, match := range plainReference.FindAllStringSubmatch(line, -1) {
			if slices.Contains(names, match[1]+match[2]) && !literalLine.MatchString(line) {
				return i + 1
			}
		}
	}
	return 0
}

// silenceParser stops the parser's warnings about unset variables. They would bypass the
// log's format and its masking, and the name may be part of a password that has a $.
var silenceParser = sync.OnceFunc(func() { logrus.SetOutput(io.Discard) })

// ParseEnvFile parses a single env file as Compose does.
func ParseEnvFile(text string, lookUp dotenv.LookupFn) (map[string]string, error) {
	variables := map[string]string{}
	if err := addEnvFile(text, variables, lookUp); err != nil {
		return nil, err
	}
	return variables, nil
}

// addEnvFile adds the text's variables to those of earlier files. Its errors do not quote
// the text, because it has secrets that are not masked yet.
func addEnvFile(text string, variables map[string]string, lookUp dotenv.LookupFn) error {
	silenceParser()
	// The parser would keep a CR inside a quoted value, and would misread a last line that has no newline.
	text = strings.ReplaceAll(text, "\r\n", "\n") + "\n"
	for i, line := range strings.Split(text, "\n") {
		isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
		switch {
		case strings.Contains(line, "\x00"), !isComment && !utf8.ValidString(line):
			return fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", i+1)
		case strings.Contains(strings.TrimSpace(line), "\r"):
			return fmt.Errorf("line %d has a carriage return without a line feed; save the file with LF or CRLF line endings", i+1)
		}
	}
	if err := dotenv.ParseWithFormat(strings.NewReader(text), "", variables, lookUp, dotenv.DotEnv); err != nil {
		return explainEnvFileError(text, err)
	}
	for name, value := range variables {
		switch {
		case name == "":
			return errors.New("a line has no name before its =; write NAME=value")
		case !utf8.ValidString(value):
			return fmt.Errorf("the value of %s is not UTF-8 text; save the file as UTF-8", name)
		}
	}
	return nil
}

var envFileSyntaxError = regexp.MustCompile(`^failed to read : line (\d+): (unterminated)?`)

func explainEnvFileError(text string, err error) error {
	if missing, ok := errors.AsType[*template.MissingRequiredError](err); ok {
		return fmt.Errorf("it requires the variable %s, which has no value; set it", missing.Variable)
	}
	if invalid, ok := errors.AsType[*template.InvalidTemplateError](err); ok {
		where := "a value"
		if before, _, found := strings.Cut(text, invalid.Template); found {
			where = fmt.Sprintf("the value on line %d", strings.Count(before, "\n")+1)
		}
		return fmt.Errorf("%s has a ${ that Compose does not support; write ${NAME} or ${NAME:-default}, or put the value in single quotes", where)
	}
	switch match := envFileSyntaxError.FindStringSubmatch(err.Error()); {
	case match == nil:
		return errors.New("it cannot be parsed; write one NAME=value on each line")
	case match[2] != "":
		return fmt.Errorf("the quote on line %d is never closed; close it", unclosedQuoteLine(text, err))
	case strings.Contains(lineAt(text, match[1]), `"`):
		return fmt.Errorf(`line %s is not of the form NAME=value; if a " ends a quoted value too early there, write it as \"`, match[1])
	default:
		return fmt.Errorf("line %s is not of the form NAME=value; correct it, or start it with #", match[1])
	}
}

// unclosedQuoteLine finds the value that the parser's error quotes. The error's own line number is that of the file's end.
func unclosedQuoteLine(text string, err error) int {
	_, value, _ := strings.Cut(err.Error(), "quoted value ")
	return strings.Count(text[:max(strings.LastIndex(text, value+"\n"), 0)], "\n") + 1
}

// lineAt returns the line with that number, or "".
func lineAt(text, number string) string {
	lines := strings.Split(text, "\n")
	n, err := strconv.Atoi(number)
	if err != nil || n < 1 || n > len(lines) {
		return ""
	}
	return lines[n-1]
}
