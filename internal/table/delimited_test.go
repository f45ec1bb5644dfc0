package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = `t,heater,temp
1,-0.5,20.25
2,0,1021.5
3,1.5,19
4,-0.5,-3.75
5,0,20.25
6,1.5,22
`

func TestFormsOfOneTable(t *testing.T) {
	const want = "20.25 0>1021.5 1.5>19 -0.5>-3.75 0>20.25 1.5>22"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	header, rows, _ := strings.Cut(clean, "\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	forms := map[string]string{
		"clean":               clean,
		"semicolons":          replace(",", ";"),
		"tabs":                replace(",", "\t"),
		"pipes":               replace(",", " | "),
		"aligned":             replace(",", "   ", "\n", " \n  "),
		"tabs and spaces":     replace(",-", " -", ",0", " 0", ",1.5", " 1.5", ",", "\t"),
		"space after comma":   replace(",", ", "),
		"decimal commas":      replace(",", ";", ".", ","),
		"commas with spaces":  replace(",", " ", ".", ","),
		"thousands points":    replace("1021.5", "1.021,5", ",", ";", ".", ","),
		"thousands spaces":    replace("1021.5", "1\u00a0021,5", ",", ";", ".", ","),
		"thousands commas":    replace("1021.5", `"1,021.5"`),
		"exponents":           replace("1021.5", "+1.0215E+03", "20.25", "2.025D1"),
		"minus sign":          replace("-", "−"),
		"quoted":              `"` + strings.TrimSuffix(replace(",", `","`, "\n", "\"\n\""), `"`),
		"windows":             "\ufeff" + replace("\n", "\r\n"),
		"old mac":             replace("\n", "\r"),
		"utf-16":              utf16,
		"no last line end":    strings.TrimSpace(clean),
		"blank rows":          replace("\n3", "\n\n  \n,,\n3") + ",,\n\n",
		"trailing separator":  replace("\n", ",\n"),
		"title":               "Bath, temp against heater\n,,\n\n" + clean,
		"title with quote":    "The 5\" bath\n" + clean,
		"settings above":      "Rate,100\nGain,2.5\n\n" + clean,
		"comments":            "# temp, \"heater\n" + replace("\n3", "\n# door opened, briefly\n3"),
		"numpy header":        "# " + replace(",", " "),
		"numpy comma header":  "# " + clean,
		"excel separator":     "sep=;\n" + replace(",", ";"),
		"fenced":              "```csv\n" + clean + "```\n",
		"group names":         "Time,Values,\n" + clean,
		"units row":           header + "\ns,V,°C\n" + rows,
		"dashes for units":    header + "\n-,-,-\n" + rows,
		"units in the header": replace("temp", "Temp (°C)", "heater", " HEATER [V] "),
		"units among spaces":  replace("t,heater,temp", "t (s)  heater [V]  temp (°C)", ",", " "),
		"remark below":        clean + "\nExported by Logger 2.1\n",
		"remark below spaces": replace(",", " ") + "End of the data file\n",
		"totals":              clean + "Total,2,1099.25\n",
		"unnamed index":       replace("t,", ","),
		"r row names":         replace("t,heater,temp", `"heater" "temp"`, ",", " "),
		"long preamble":       strings.Repeat("Some setting: on\n", 3) + clean,
	}
	for name, content := range forms {
		for _, columns := range []string{"temp heater", "3 2"} {
			r, err := Read(write(t, content), options(columns))
			if err != nil {
				t.Errorf("%s, columns %s: %v", name, columns, err)
			} else if got := show(r); got != want {
				t.Errorf("%s, columns %s:\n got %s\nwant %s", name, columns, got, want)
			}
		}
	}
}

func TestReadings(t *testing.T) {
	for _, c := range []struct{ name, content, columns, want string }{
		{"no header", "  6.41e+00\t  4.5\t\n  3.41e+00\t  4.25\t\n  6.41e+00\t  5\t\n", "2 1", "4.5 3.41>4.25 6.41>5"},
		{"two whole numbers", "0,1\n1,1\n1,0\n", "2 1", "1 1>1 1>0"},
		{"one column", "temp\n1.5\n2.5\n\n3.5\n", "", "1.5 2.5 3.5"},
		{"one column under a title", "My bath\n\noutlet temp\n1.5\n2.5\n3.5\n4\n", "", "1.5 2.5 3.5 4"},
		{"one column of decimal commas", "temp\n1,5\n2,5\n3,5\n", "temp", "1.5 2.5 3.5"},
		{"the same without a header", "1,5\n2,05\n3,5\n", "1", "1.5 2.05 3.5"},
		{"quoted gap in one column", "x\n1\n2\n\"\"\n3\n4\n", "x", "1 2 | 3 4 {Missing:1 Unseen:0}"},
		{"labels", "spin,push\nup,none\ndn,left\nup,none\ndn,left\nup,left\n", "1 2", "up left>dn none>up left>dn left>up"},
		{"labels without a header", "up\ndn\nup\nup\ndn\ndn\nup\nup\ndn\n", "", "up dn up up dn dn up up dn"},
		{"signs as labels", "s\n+\n-\n-\n+\n", "s", "+ - - +"},
		{"words among few numbers", "x\noff\n1\n2\noff\n1\n", "x", "off 1 2 off 1"},
		{"accents in two forms", "x\né\ne\u0301\nb\n", "x", "é é b"},
		{"the two zeros", "x\n-0.0\n0\n1\n", "x", "0 0 1"},
		{"joint channels", "a,b,c\n1,u,5\n2,v,6\n", "a+b c", "1+u 6>2+v"},
		{"missing", "x,y\n1,0\n2,0\nNaN,0\n#N/A,0\n,0\n-inf,0\n9.9E37,0\n-,0\n3,0\n4,0\n", "x", "1 2 | 3 4 {Missing:6 Unseen:0}"},
		{"missing label", "x,y\na,0\nb,0\nNA,0\nb,0\na,0\n", "x", "a b | b a {Missing:1 Unseen:0}"},
		{"missing first", "x\nNA\n1\n2\n3\n", "1", "1 2 3 {Missing:1 Unseen:0}"},
		{"missing action", "x,a\n1,\n2,5\n3,\n4,6\n", "x a", "1 5>2 | 3 6>4 {Missing:1 Unseen:0}"},
		{"last row cut short", "t,x\n1,5\n2,6\n3,7\n4", "x", "5 6 7 {Missing:1 Unseen:0}"},
		{"episodes", "run,x\nb,1\nb,2\na,3\na,4\n", "x _ run", "1 2 | 3 4"},
		{"interleaved episodes", "run,x,a\nb,1,0\na,3,0\nb,2,7\na,4,8\n", "x a run", "1 7>2 | 3 8>4"},
		{"two episode columns", "r,e,x\n1,1,1\n1,1,2\n2,1,3\n2,1,4\n", "x _ r+e", "1 2 | 3 4"},
		{"files joined", "t,x\n1,1\n2,2\nt,x\n1,3\n2,4\n", "x", "1 2 | 3 4"},
		{"line break in a note", "x,note\n1,\"a\nb\"\n2,c\n3,d\n4,e\n", "x", "1 2 3 4"},
		{"semicolons in a note", "x,note\n1,a;b\n2,c;d\n3,e;f\n", "x", "1 2 3"},
		{"a note on one row only", "1,2,\n3,4,odd\n5,6,\n7,8,\n9,0,\n", "2", "2 4 6 8 0"},
		{"time and temperature", "t,T (K)\n1,5\n2,6\n", "T", "5 6"},
		{"numbered sensors", "Sensor 1,Sensor 2\n1,5\n2,6\n", "2", "5 6"},
		{"numbers as names", "t,405,488\n1,5,7\n2,6,8\n", "488", "7 8"},
		{"the header of pandas", "0,1\n1.5,2.5\n3.5,4.5\n", "2", "2.5 4.5"},
		{"the same with its index", ",0,1\n0,5,7\n1,6,8\n", "3", "7 8"},
		{"dashes above labels", "s,a\n-,-\nup,l\ndn,r\nup,r\n", "s", "up dn up"},
		{"markdown", "| t | x |\n|---|--:|\n| 1 | 5 |\n| 2 | 6 |\n| 3 | 7 |\n", "x", "5 6 7"},
		{"inch mark in a note", "x\tnote\n1\t5\" pipe\n2\tc\n", "x", "1 2"},
		{"dates with spaces", "when,x\n2024-01-01 00:00:00,5\n2024-01-01 01:00:00,6\n", "2", "5 6"},
		{"mark proved by another column", "a;b\n0,5;1,234\n1,5;2,345\n", "b", "1.234 2.345"},
	} {
		r, err := Read(write(t, c.content), options(c.columns))
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		} else if got := show(r); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestRefusalsAndTheirFixes(t *testing.T) {
	numbers := "t,x\n" + strings.Repeat("1,2.5\n2,3.5\n", 10)
	var many, units strings.Builder
	for i := range MaxLabels + 2 {
		fmt.Fprintf(&many, "w%d\n", i)
		fmt.Fprintf(&units, "%d V,1\n", i%50)
	}
	for _, c := range []struct {
		name, content, columns, want string
		fix                          Options
	}{
		{"unknown column", clean, "tmp", `no column "tmp"; the columns are 1 "t", 2 "heater", 3 "temp"`, Options{}},
		{"unknown under a title", "Bath\n" + clean, "temp heat", `the columns are 1 "t", 2 "heater", 3 "temp"`, Options{}},
		{"column 0", clean, "0", `no column "0"`, Options{}},
		{"name without a header", "1.5,2\n3.5,4\n", "x", "by number, from 1 to 2", Options{}},
		{"no choice", clean, "", "say with --observation", Options{}},
		{"twice", clean, "temp 3", "chosen twice", Options{}},
		{"two of one name", "x,x\n1,2\n", "x", "columns 1 and 2", Options{}},
		{"empty", " \n", "x", "empty", Options{}},
		{"only a header", "t,x\n", "x", "no rows", Options{}},
		{"no readings", "t,x\n1,\n2,\n", "x", "holds no readings", Options{}},
		{"binary", "PK\x03\x04\x00\x00\x00\x00\x00\x00", "x", "save it as CSV", Options{}},
		{"stray word", numbers + "3,OVLD\n4,1\n", "x", `:22: column "x" holds "OVLD"`, Options{Missing: []string{"OVLD"}}},
		{"slip in the first row", "about 0.5,1.5\n" + numbers[4:], "1", `:1: column "column1" holds "about 0.5"`, Options{}},
		{"wide digits in the first row", "０.５,１\n" + numbers[4:], "1", `:1: column "column1" holds`, Options{}},
		{"two marks", "t;x\n1;2,5\n2;3.5\n", "x", `:3: column "x" holds "3.5"`, Options{}},
		{"decimals or thousands", "t;x\n1;1,234\n2;2,345\n", "x", `:2: column "x" holds "1,234"`, Options{Decimal: "comma"}},
		{"points beside commas", "t;x\n0,5;1.234\n1,5;2.345\n", "x", `holds "1.234"`, Options{Decimal: "point"}},
		{"fields or decimals", "Run\n4,5\n3,2\n4,1\n", "1", `:2: "4,5" is either`, Options{Separator: "comma"}},
		{"two spellings", "x\nup\ndn\nup\nUP\n", "x", `:5: column "x" holds "UP", but "up" on line 2`, Options{Labels: []string{"x"}}},
		{"numbers with units", "x,y\n" + units.String(), "x", "not a plain number", Options{Labels: []string{"x"}}},
		{"too many labels", "x\n" + many.String(), "x", "limit of 1024", Options{}},
		{"too many fields", numbers + "3,4,5\n", "x", ":22: the row has 3 fields", Options{}},
		{"decimal commas among commas", "t,x\n1,2,5\n2,3,5\n3,4,5\n", "x", ":2: the row has 3 fields", Options{}},
		{"symbols", strings.Repeat("01", 200), "", "pass --symbols", Options{}},
		{"gap between spaces", "t a x\n1 2 3\n2 3\n3 4 5\n4 5 6\n5 6 7\n", "a", ":3: the row has 2 fields", Options{}},
		{"open quote", numbers + "3,\"4\n4,5\n", "x", ":22: a quote", Options{}},
		{"not UTF-8", "x\n\xe9\n\xe8\n", "x", "save the file as UTF-8", Options{}},
		{"no episode", "run,x\na,1\n,2\n", "x _ run", ":3: column \"run\" is empty", Options{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			path, o := write(t, c.content), options(c.columns)
			_, err := Read(path, o)
			wantError(t, err, path, c.want)
			if fix := c.fix; fix.Decimal+fix.Separator != "" || len(fix.Labels)+len(fix.Missing) > 0 {
				fix.Observations = o.Observations
				if _, err := Read(path, fix); err != nil {
					t.Errorf("the fix that the message names fails: %v", err)
				}
			}
		})
	}
}

func TestNamesAndUnits(t *testing.T) {
	r, err := Read(write(t, "Temp (°C),v,V,\n,[mV],,\n1,2,3,\n4,5,6,\n"), options("temp+2+3"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range r.Observations {
		got = append(got, c.Name+"/"+c.Unit)
	}
	if want := []string{"Temp/°C", "v_2/mV", "V_3/"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNumericMissingCode(t *testing.T) {
	r, err := Read(write(t, "x\n1\n2\n-999.0\n3\n4\n"), Options{Missing: []string{"-999"}})
	if want := "1 2 | 3 4 {Missing:1 Unseen:0}"; err != nil || show(r) != want {
		t.Errorf("got %v, %v, want %s", r, err, want)
	}
}

// Whatever the layout, a table is read exactly or refused: never misread.
func TestNoSilentMisread(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 1500 {
		separator := pick(",", ";", "\t", " ", ", ")
		comma := separator[0] != ',' && random.IntN(2) == 0
		width, decimals := 2+random.IntN(3), random.IntN(5)
		column := random.IntN(width)
		text := pick("", "Results of Monday\n\n", "# a remark\n") + pick("", strings.Join([]string{"a", "b", "c", "d"}[:width], separator)+"\n")
		var want []float64
		for range 40 {
			row := make([]string, width)
			for i := range row {
				row[i] = strconv.FormatFloat(random.NormFloat64()*500, 'f', decimals, 64)
			}
			v, _ := strconv.ParseFloat(row[column], 64)
			want = append(want, v)
			line := strings.Join(row, separator)
			if comma {
				line = strings.ReplaceAll(line, ".", ",")
			}
			text += line + "\n"
		}
		r, err := readDelimited([]byte(text), &Options{Observations: []string{strconv.Itoa(column + 1)}})
		if err != nil && !strings.Contains(err.Error(), "pass --") || err == nil && !slices.Equal(r.Observations[0].Numbers, want) {
			t.Fatalf("got %v, %v from\n%s", r, err, text)
		}
	}
}

func FuzzDelimited(f *testing.F) {
	f.Add(clean, "temp")
	f.Add("# a b\n1,5 \"2\n-\nTotal 3\n", "2")
	f.Fuzz(func(t *testing.T, content, column string) {
		text, err := decode([]byte(content))
		if err != nil {
			return
		}
		r, err := readDelimited(text, &Options{Observations: []string{column}})
		if err != nil {
			return
		}
		observations, actions := r.Declare(r.Rows)
		episodes, _ := r.Episodes(observations, actions, 0, r.Rows)
		if err := episodes.Check(observations, actions, false); err != nil {
			t.Error(err)
		}
	})
}

func BenchmarkDelimited(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString("t,heater,temp,spin\n")
	for row := range 1_000_000 {
		fmt.Fprintf(&text, "%d,%d,%.4f,%s\n", row, random.IntN(3), random.NormFloat64(), []string{"up", "dn"}[random.IntN(2)])
	}
	path := write(b, text.String())
	for _, columns := range []string{"temp heater", "spin"} {
		b.Run(columns, func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				if _, err := Read(path, options(columns)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
