package controls

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"receipts/internal/files"
	"receipts/internal/text"
)

// Limits on a file in which a name is looked for.
const (
	maxText    = 32 << 20
	maxCode    = 4 << 20 // a Go file's syntax tree can take fifty times its size
	maxNesting = 20      // of Python classes
)

// A name is a path to something in a file, such as a class and its method.
type name []string

func (n name) is(other name) bool { return slices.Equal(n, other) }

// within reports whether n is a run of the parts of outer.
func (n name) within(outer name) bool {
	for i := 0; i+len(n) <= len(outer); i++ {
		if slices.Equal(n, outer[i:i+len(n)]) {
			return true
		}
	}
	return false
}

// A source is a file that a reference points into. Go and Python are read for
// their declarations; other files are searched as text.
type source struct {
	path, ext  string
	text       string
	importPath string            // of a Go file's package, if a go.mod tells
	declared   map[string][]name // by each of their parts
	tests      []name

	cases map[string][]testCase // its tests in the results, by each part of their names
}

func readSource(scope *files.Scope, file string) (*source, error) {
	limit := int64(maxText)
	if slices.Contains(codeFiles, path.Ext(file)) {
		limit = maxCode
	}
	data, err := scope.ReadFile(file, limit)
	if err == nil {
		data, err = text.DecodeLines(data)
	}
	if err != nil {
		return nil, err
	}
	s := newSource(path.Clean(file), string(data))
	if s.ext == ".go" {
		s.importPath = importPath(scope, path.Dir(s.path))
	}
	return s, nil
}

func newSource(file, content string) *source {
	s := &source{path: file, ext: path.Ext(file), text: content, declared: map[string][]name{}}
	switch {
	case s.ext == ".go":
		s.readGo()
	case s.ext == ".py":
		s.readPython()
	case slices.Contains(codeFiles, s.ext):
		s.text = patterns().comment.ReplaceAllString(s.text, "")
	}
	return s
}

var codeFiles = strings.Fields(".go .py .js .jsx .mjs .cjs .ts .tsx .rs .java .kt .scala .cs .c .cc .cpp .rb .php .swift .sh .bats")

var patterns = sync.OnceValue(func() (p struct{ comment, module, pythonText, python, testName *regexp.Regexp }) {
	p.comment = regexp.MustCompile(`(?ms)^[ \t]*(/\*.*?\*/|(//|#[^\[])[^\n]*)`)
	p.module = regexp.MustCompile(`(?m)^\s*module\s+"?([^\s"]+)`)
	p.pythonText = regexp.MustCompile(`(?s)#[^\n]*|""".*?"""|'''.*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`)
	p.python = regexp.MustCompile(`^([ \t]*)(?:(class|def|async\s+def)\s+([\pL\w]+)|([\pL\w]+)\s*(?::[^=]+)?=[^=])`)
	p.testName = regexp.MustCompile(`(^|[._-])(test|tests|spec)([._-]|$)|^Test[A-Z]|[a-z](Test|Tests|Spec)\.|\.bats$`)
	return p
})

// testFile reports whether a file's name says that it holds tests.
func testFile(file string) bool {
	if path.Ext(file) == ".go" {
		return strings.HasSuffix(file, "_test.go")
	}
	inTests := slices.Contains([]string{"test", "tests", "spec", "__tests__"}, path.Base(path.Dir(file)))
	return slices.Contains(codeFiles, path.Ext(file)) && (inTests || patterns().testName.MatchString(path.Base(file)))
}

func (s *source) declare(n name, isTest bool) {
	for _, part := range n {
		s.declared[part] = append(s.declared[part], n)
	}
	if isTest {
		s.tests = append(s.tests, n)
	}
}

func (s *source) readGo() {
	// A file with a syntax error still gives the declarations that could be read.
	file, _ := parser.ParseFile(token.NewFileSet(), "", s.text, parser.SkipObjectResolution)
	ast.Inspect(file, func(node ast.Node) bool {
		switch d := node.(type) {
		case *ast.FuncDecl:
			n := d.Name.Name
			s.declare(append(receiver(d), n), d.Recv == nil && strings.HasPrefix(n, "Test") && n != "TestMain")
			return false
		case *ast.TypeSpec:
			s.declare(name{d.Name.Name}, false)
		case *ast.ValueSpec:
			for _, ident := range d.Names {
				s.declare(name{ident.Name}, false)
			}
			return false
		}
		return true
	})
}

// receiver names a method's type, which is the first identifier in its expression.
func receiver(d *ast.FuncDecl) name {
	if d.Recv != nil && len(d.Recv.List) > 0 {
		for node := range ast.Preorder(d.Recv.List[0].Type) {
			if ident, ok := node.(*ast.Ident); ok {
				return name{ident.Name}
			}
		}
	}
	return nil
}

// importPath returns the import path of the package in dir, or "" without a go.mod.
func importPath(scope *files.Scope, dir string) string {
	if data, err := scope.ReadFile(path.Join(dir, "go.mod"), maxCode); err == nil {
		if module := patterns().module.FindSubmatch(data); module != nil {
			return string(module[1])
		}
	}
	if parent := path.Dir(dir); parent != dir {
		if above := importPath(scope, parent); above != "" {
			return path.Join(above, path.Base(dir))
		}
	}
	return ""
}

func (s *source) readPython() {
	type block struct {
		indent  int
		name    name
		isClass bool
	}
	open := []block{{indent: -1, isClass: true}}
	for line := range strings.Lines(patterns().pythonText.ReplaceAllString(s.text, `""`)) {
		m := patterns().python.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		indent, keyword, word := len(m[1]), m[2], m[3]+m[4]
		for open[len(open)-1].indent >= indent {
			open = open[:len(open)-1]
		}
		if parent := open[len(open)-1]; parent.isClass && len(open) <= maxNesting { // what is inside a function has no name outside it
			n := append(slices.Clone(parent.name), word)
			s.declare(n, strings.HasSuffix(keyword, "def") && strings.HasPrefix(word, "test"))
			open = append(open, block{indent, n, keyword == "class"})
		}
	}
}

// split returns the parts of a reference's name, as this kind of file divides them.
func (s *source) split(names []string) name {
	var n name
	for _, part := range names {
		switch s.ext {
		case ".go":
			top, subtests, nested := strings.Cut(part, "/")
			if n = append(n, strings.Split(top, ".")...); nested {
				n = append(n, strings.Split(strings.ReplaceAll(subtests, " ", "_"), "/")...)
			}
		case ".py":
			plain, _ := cutParameters(part)
			n = append(n, strings.Split(plain, ".")...)
			if plain != part {
				n = append(n, part[len(plain):])
			}
		default:
			n = append(n, part)
		}
	}
	return n
}

// cutParameters splits test[1-2] or test(int) where its parameters start.
func cutParameters(test string) (plain, parameters string) {
	if i := strings.IndexAny(test, "[("); i > 0 && !strings.Contains(test[:i], " ") {
		return test[:i], test[i:]
	}
	return test, ""
}

// declares reports whether n names something in the file. Subtests and parameters
// are made at run time: results show them or, without results, the text must.
func (s *source) declares(n name, haveResults bool) bool {
	made := len(n)
	switch {
	case s.ext == ".go" && slices.ContainsFunc(s.declared[n[0]], func(d name) bool { return len(d) == 1 }) && strings.HasPrefix(n[0], "Test"):
		made = 1
	case s.ext == ".py" && len(n) > 1 && strings.HasPrefix(n[len(n)-1], "["):
		made--
	case s.ext != ".go" && s.ext != ".py":
		return !slices.ContainsFunc(n, func(part string) bool { return !hasWord(s.text, part) })
	}
	unseen := func(part string) bool {
		part = strings.Trim(part, "[]")
		return !haveResults && !hasWord(s.text, part) && !hasWord(s.text, strings.ReplaceAll(part, "_", " "))
	}
	return slices.ContainsFunc(s.declared[n[0]], n[:made].within) && !slices.ContainsFunc(n[made:], unseen)
}

// hasWord reports whether word is in text other than as part of a longer one.
func hasWord(text, word string) bool {
	joins := func(c byte) bool {
		return c == '_' || c >= 0x80 || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
	}
	for from := 0; word != ""; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || !joins(text[start-1])) && (end == len(text) || !joins(text[end])) {
			return true
		}
		for from = start + 1; from < len(text) && joins(text[from-1]); {
			from++ // no word starts inside this one
		}
	}
	return false
}
