package ingest

import (
	"slices"

	"receipts/ingest/auditd"
	"receipts/ingest/claude"
	"receipts/ingest/codex"
	"receipts/ingest/hook"
	"receipts/ingest/mcp"
	"receipts/ingest/native"
	"receipts/ingest/openshell"
	"receipts/ingest/otel"
	"receipts/ingest/portcullis"
	"receipts/ingest/runtimeverify"
	"receipts/ingest/source"
)

// Formats lists every log format, in the order in which they are asked to
// recognise a source. The last takes whatever no other does.
func Formats() []source.Format {
	return append(evidenceFormats(),
		// Agent runs.
		claude.Format,
		hook.Format,
		codex.Format,
		otel.Format,
		portcullis.Format,
		runtimeverify.Format,
		mcp.Format,
		auditd.Format,
		native.Format,

		// Sandbox logs and plain JSON events.
		openshell.Format,
	)
}

// FormatNames lists what Options.From may be.
func FormatNames() []string {
	var names []string
	for _, f := range Formats() {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return names
}

// formatNamed returns the format of that name, if there is one.
func formatNamed(name string) (source.Format, bool) {
	formats := Formats()
	if i := slices.IndexFunc(formats, func(f source.Format) bool { return f.Name == name }); i >= 0 {
		return formats[i], true
	}
	return source.Format{}, false
}
