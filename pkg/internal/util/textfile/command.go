package textfile

import (
	"bytes"
	"os/exec"
	"time"
)

// Output runs a command, and returns what it printed. It ends one that prints more than MaxSize on a stream.
func Output(command *exec.Cmd) (stdout, stderr []byte, err error) {
	return OutputUpTo(command, MaxSize)
}

// OutputUpTo is Output with another limit.
func OutputUpTo(command *exec.Cmd, limit int64) (stdout, stderr []byte, err error) {
	out, errOut := &limitedBuffer{command: command, limit: limit}, &limitedBuffer{command: command, limit: limit}
	command.Stdout, command.Stderr = out, errOut
	command.WaitDelay = time.Second // Its children may hold the pipes open.
	if err = command.Run(); out.full || errOut.full {
		return nil, nil, errTooLarge("its output", limit)
	}
	return out.content.Bytes(), bytes.TrimSpace(errOut.content.Bytes()), err
}

type limitedBuffer struct {
	command *exec.Cmd
	content bytes.Buffer
	limit   int64
	full    bool
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if b.full = int64(b.content.Len()+len(data)) > b.limit; b.full {
		_ = b.command.Process.Kill() // It may have ended by itself.
		return 0, bytes.ErrTooLarge
	}
	return b.content.Write(data)
}
