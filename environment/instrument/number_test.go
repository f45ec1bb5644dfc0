package instrument

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRepliesAsDevicesSendThem(t *testing.T) {
	for _, c := range []struct {
		replies string // Divided by |; the last is checked.
		pick    Pick
		unit    string
		want    string // The number, or part of the error.
	}{
		{replies: "+146", want: "146"},
		{replies: "-0.123", want: "-0.123"},
		{replies: "+1.23E-03", want: "0.00123"},
		{replies: "3e+01", want: "30"},
		{replies: ".5", want: "0.5"},
		{replies: "24.0 °C", unit: "C", want: "24"},
		{replies: "NDCV+1.5E+00", want: "1.5"},
		{replies: "T1=24.5", want: "24.5"},
		{replies: "CH2 -3", want: "-3"},
		{replies: "2.5 m/s2", unit: "m/s2", want: "2.5"},
		{replies: "1.2 V|12 mV", unit: "V", want: "0.012"},
		{replies: "500 mVDC", unit: "V", want: "0.5"},
		{replies: "1.5V", unit: "mV", want: "1500"},
		{replies: "2 MHz", unit: "Hz", want: "2e+06"},
		{replies: "2 KHZ", unit: "Hz", want: "2000"},
		{replies: "3 mm", unit: "m", want: "0.003"},
		{replies: "9.9E37 mV", unit: "V", want: "9.9e+37"},
		{replies: "1,+2.5,3", pick: Pick{Field: new(2)}, want: "2.5"},
		{replies: "a   7", pick: Pick{Field: new(2), Separator: " "}, want: "7"},
		{replies: "X=1 Y=-2", pick: Pick{Pattern: `Y=(\S+)`}, want: "-2"},

		{replies: "12 MV", unit: "V", want: "milli or mega"},
		{replies: "1.2 V|12 mV", want: "not of the earlier form"},
		{replies: "NDCV+1.5E+00|ODCV+2.0E+00", want: "not of the earlier form"},
		{replies: "24.0|-03 VALUE TOO SMALL", want: "not of the earlier form"},
		{replies: "24,5", want: "more than one number"},
		{replies: "1,2", pick: Pick{Field: new(3)}, want: "has no field 3"},
		{replies: "X=1", pick: Pick{Pattern: `Y=(\S+)`}, want: "does not match"},
		{replies: "OVLD", want: "holds no number"},
		{replies: "E01", want: "does not look like a reading"},
		{replies: `-113,"Undefined header"`, want: "does not look like a reading"},
		{replies: "- 5", want: "does not look like a reading"},
		{replies: "<0.1", want: "does not look like a reading"},
		{replies: "> 24.0", want: "connect.prompt"},
	} {
		p, got := newParser(c.pick, c.unit), ""
		var err error
		for reply := range strings.SplitSeq(c.replies, "|") {
			var value float64
			value, err = p.parse(reply)
			got = fmt.Sprint(value)
		}
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && got != c.want {
			t.Errorf("%q: got %s and %v, want %s", c.replies, got, err, c.want)
		}
	}
}

func TestAnyNumberInAnyFormatIsReadExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Float64Range(-1e30, 1e30).Draw(t, "value")
		reply := fmt.Sprintf(rapid.SampledFrom([]string{"%v", "%+.17E", "VOLT %g V", "T1=%v", "NDCV%+.17e"}).Draw(t, "format"), want)
		if got, err := newParser(Pick{}, "V").parse(reply); got != want || err != nil {
			t.Fatalf("%q: got %v and %v", reply, got, err)
		}
		_, _ = newParser(Pick{Field: new(1)}, rapid.String().Draw(t, "unit")).parse(rapid.String().Draw(t, "noise"))
	})
}
