package rundir

import (
	"bytes"

	"github.com/perturb/perturb/model"
)

// A parsedModel is a model file and the text that it was read from.
type parsedModel struct {
	text []byte
	file *model.File
}

// parseModel is [model.Parse] with a memory of one. A large model takes half a
// second to parse, and is wanted again for the report and for the summary.
func (d *Dir) parseModel(text []byte) (*model.File, error) {
	if last := d.lastModel.Load(); last != nil && bytes.Equal(last.text, text) {
		return last.file, nil
	}
	file, err := model.Parse(text)
	if err == nil {
		d.lastModel.Store(&parsedModel{text, file})
	}
	return file, err
}
