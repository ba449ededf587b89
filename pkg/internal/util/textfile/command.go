package textfile

import (
	"bytes"
	"os/exec"
	"time"
)

// Output runs a command, and returns what it printed. It ends one that prints more than MaxSize on a stream.
func Output(command *exec.Cmd) (stdout, stderr []byte, err error) {
	out, errOut := &limitedBuffer{command: command}, &limitedBuffer{command: command}
	command.Stdout, command.Stderr = out, errOut
	command.WaitDelay = time.Second // Its children may hold the pipes open.
	if err = command.Run(); out.full || errOut.full {
		return nil, nil, errTooLarge("its output", MaxSize)
	}
	return out.content.Bytes(), bytes.TrimSpace(errOut.content.Bytes()), err
}

type limitedBuffer struct {
	command *exec.Cmd
	content bytes.Buffer
	full    bool
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if b.full = b.content.Len()+len(data) > MaxSize; b.full {
		_ = b.command.Process.Kill() // It may have ended by itself.
		return 0, bytes.ErrTooLarge
	}
	return b.content.Write(data)
}
