package report

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/perturb/perturb/internal/report/chart"
	"github.com/perturb/perturb/internal/rundir"
	"github.com/perturb/perturb/model"
)

// FiguresDir is where a run directory holds the figures.
const FiguresDir = "figures"

// The figures, by the names of their files.
const (
	comparisonFigure    = "comparison"
	tradeOffFigure      = "trade-off"
	policyCostFigure    = "trade-off-policy"
	sweepLearningFigure = "learning-sweep"
	baselinesFigure     = "baselines"
	statesFigure        = "states"
	predictionsFigure   = "predictions"
	futuresFigure       = "futures"
	policyFigure        = "policy"
	statePolicyFigure   = "policy-by-state"
	proposalFigure      = "proposal"
	stateProposalFigure = "proposal-by-state"
	learningFigure      = "learning"
	seriesFigure        = "time-series"
	coverageFigure      = "coverage"
)

var figureNames = []string{
	comparisonFigure, tradeOffFigure, policyCostFigure, sweepLearningFigure, baselinesFigure, statesFigure, predictionsFigure,
	futuresFigure, policyFigure, statePolicyFigure, proposalFigure, stateProposalFigure, learningFigure, seriesFigure, coverageFigure,
}

func figurePath(name string) string { return path.Join(FiguresDir, name+".svg") }

var (
	//go:embed page.html
	pageTemplate string
	//go:embed style.css
	styleSheet string
)

// A page is the report's content. All its strings are plain text.
type page struct {
	Title, Byline string
	Answer        []string // Sentences, the first of which leads.
	Facts         []fact
	Cautions      []string
	Sections      []*section
	figures       []*figure
}

// A fact is a number that is shown large.
type fact struct{ Value, Unit, Name string }

type section struct {
	Title  string
	Blocks []block
}

// A block is one of its fields.
type block struct {
	Text   string
	Code   []string // Its lines.
	Facts  []fact
	Figure *figure
	Table  *table
}

type table struct {
	// Folded, if not empty, is the line that the table is folded under.
	Folded string
	Head   []string
	Rows   [][]string
	// Numbers is how many columns at the right hold numbers.
	Numbers int
}

// IsNumber reports whether a column holds numbers.
func (t *table) IsNumber(column int) bool { return column >= len(t.Head)-t.Numbers }

func (t *table) dropColumn(column int) {
	t.Head = slices.Delete(t.Head, column, column+1)
	for i, row := range t.Rows {
		t.Rows[i] = slices.Delete(row, column, column+1)
	}
}

type figure struct {
	Number               int
	Path, Title, Caption string
	Wide, Narrow         drawing
	chart                chart.Chart
}

type drawing struct {
	SVG     template.HTML
	Scrolls bool // It is wider than the page.
}

func (p *page) section(title string) { p.Sections = append(p.Sections, &section{Title: title}) }

func (p *page) add(b block) {
	last := p.Sections[len(p.Sections)-1]
	last.Blocks = append(last.Blocks, b)
}

func (p *page) say(sentences ...string) { p.add(block{Text: paragraph(sentences...)}) }

func (p *page) caution(format string, args ...any) {
	p.Cautions = append(p.Cautions, fmt.Sprintf(format, args...))
}

func (p *page) figure(name string, c chart.Chart, title string, caption ...string) {
	f := &figure{Number: len(p.figures) + 1, Path: figurePath(name), Title: title, Caption: paragraph(caption...), chart: c}
	p.figures = append(p.figures, f)
	p.add(block{Figure: f})
}

// draw lays out every figure twice, because one that is only scaled down cannot
// be read on a narrow screen.
func (p *page) draw() error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range p.figures {
		for into, width := range map[*drawing]float64{&f.Wide: chart.Wide, &f.Narrow: chart.Narrow} {
			group.Go(func() (err error) {
				defer rescue(&err)
				image := chart.Render(f.chart, width)
				*into = drawing{template.HTML(image.SVG(f.Title)), image.Width > width+1} // Its text is escaped.
				return nil
			})
		}
	}
	return group.Wait()
}

func (p *page) html() ([]byte, error) {
	t, err := template.New("page").Funcs(template.FuncMap{
		"plain": model.Harmless,
		"style": func() template.CSS { return template.CSS(styleSheet) },
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = t.Execute(&out, p)
	return out.Bytes(), err
}

// save writes the page and its figures, and removes those of an earlier report
// that this one lacks.
func (p *page) save(dir *rundir.Dir) error {
	if err := p.draw(); err != nil {
		return err
	}
	text, err := p.html()
	if err != nil {
		return err
	}
	files := map[string][]byte{rundir.ReportFile: text}
	for _, f := range p.figures {
		files[f.Path] = []byte(f.Wide.SVG)
	}
	if err := dir.WriteFiles(files); err != nil {
		return err
	}
	for _, name := range figureNames {
		if files[figurePath(name)] != nil {
			continue
		}
		if err := os.Remove(dir.Join(figurePath(name))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// paragraph joins the sentences that are not empty.
func paragraph(sentences ...string) string {
	var text strings.Builder
	for _, sentence := range sentences {
		if sentence != "" {
			text.WriteString(" " + sentence)
		}
	}
	return strings.TrimPrefix(text.String(), " ")
}
