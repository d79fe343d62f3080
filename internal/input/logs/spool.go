package logs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/input"
	"github.com/bootreport/bootreport/internal/parse/logfmt"
)

const (
	// MaxReversed is how many bytes of lines a log may have that begins with its newest. It bounds the temporary file.
	MaxReversed = 8 << 30
	spoolBlock  = 1 << 20
)

// spool keeps lines so that they can be read in either direction: one block in memory, and the rest in a temporary file.
type spool struct {
	block []byte
	file  *os.File
	// ends has the offset in the file at which each block ends.
	ends []int64
	// starts is where the lines of the block that is being read begin.
	starts []int
}

// spooledLine has only the times and the PID of its wrapper.
type spooledLine struct {
	stream, number int
	leads          bool
	text           []byte
	wrapper        logfmt.Line
}

// add reports whether the block is now full.
func (s *spool) add(line spooledLine) bool {
	stamp := line.wrapper.Stamp
	for _, n := range [...]int64{
		int64(len(line.text)), int64(line.stream), int64(line.number), bit(line.leads), bit(line.wrapper.Prompt), bit(stamp.Zoned),
		int64(stamp.Year), int64(stamp.Month), int64(stamp.Day), int64(stamp.Clock), int64(stamp.Zone), int64(line.wrapper.SyslogClock),
		int64(line.wrapper.PID),
	} {
		s.block = binary.AppendVarint(s.block, n)
	}
	s.block = append(s.block, line.text...)
	return len(s.block) >= spoolBlock
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// decode reads the line at a place in the block, and returns where the next one begins.
func (s *spool) decode(at int, line *spooledLine) int {
	next := func() int64 {
		n, size := binary.Varint(s.block[at:])
		at += size
		return n
	}
	length, stamp := int(next()), &line.wrapper.Stamp
	line.stream, line.number, line.leads, line.wrapper.Prompt, stamp.Zoned = int(next()), int(next()), next() == 1, next() == 1, next() == 1
	stamp.Date = logfmt.Date{Year: int(next()), Month: int(next()), Day: int(next())}
	stamp.Clock, stamp.Zone, line.wrapper.SyslogClock = time.Duration(next()), time.Duration(next()), time.Duration(next())
	line.wrapper.PID = int(next())
	line.text = s.block[at : at+length]
	return at + length
}

func (s *spool) inMemory() bool { return len(s.ends) == 0 }

// blockStart returns the offset in the file of a block.
func (s *spool) blockStart(i int) int64 {
	if i == 0 {
		return 0
	}
	return s.ends[i-1]
}

// spill moves the block to the file.
func (s *spool) spill() (err error) {
	block, start := s.block, s.blockStart(len(s.ends))
	s.block = s.block[:0]
	if start > MaxReversed {
		return fmt.Errorf("%w of %d GiB; export a shorter time, or the oldest line first", input.ErrLimit, MaxReversed>>30)
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "bootreport-*.lines"); err != nil {
			return err
		}
		// Where an open file can be removed, nothing is then left of it however the process ends.
		_ = os.Remove(s.file.Name())
	}
	if _, err = s.file.WriteAt(block, start); err == nil {
		s.ends = append(s.ends, start+int64(len(block)))
	}
	return err
}

// replay empties the spool into use.
func (s *spool) replay(backward bool, use func(*spooledLine)) error {
	defer func() { s.block, s.ends = s.block[:0], s.ends[:0] }()
	if s.inMemory() {
		s.replayBlock(backward, use)
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	for i := range s.ends {
		if backward {
			i = len(s.ends) - 1 - i
		}
		size := int(s.ends[i] - s.blockStart(i))
		s.block = slices.Grow(s.block[:0], size)[:size]
		if _, err := s.file.ReadAt(s.block, s.blockStart(i)); err != nil {
			return err
		}
		s.replayBlock(backward, use)
	}
	return nil
}

func (s *spool) replayBlock(backward bool, use func(*spooledLine)) {
	var line spooledLine
	s.starts = s.starts[:0]
	for at := 0; at < len(s.block); at = s.decode(at, &line) {
		s.starts = append(s.starts, at)
	}
	if backward {
		slices.Reverse(s.starts)
	}
	for _, at := range s.starts {
		s.decode(at, &line)
		use(&line)
	}
}

func (s *spool) close() {
	if s.file != nil {
		_ = errors.Join(s.file.Close(), os.Remove(s.file.Name())) // The lines have been read, or are not wanted.
	}
}
