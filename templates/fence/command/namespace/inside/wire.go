package inside

import (
	"encoding/binary"
	"io"
	"time"
)

// The messages are encoded by hand. JSON would spoil names that are not UTF-8, and
// gob's set-up alone would add a tenth to the cost of a short command.

// Message is a Plan or a Report.
type Message interface{ code(c *codec) }

// Send writes a message and its length.
func Send(w io.Writer, message Message) error {
	c := codec{data: make([]byte, 8, 4096)}
	message.code(&c)
	binary.LittleEndian.PutUint64(c.data, uint64(len(c.data)-8))
	_, err := w.Write(c.data)
	return err
}

// Receive reads what Send wrote. Both ends are the same binary, so a message that is whole is well formed.
func Receive(r io.Reader, message Message) error {
	var length [8]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return err
	}
	c := codec{data: make([]byte, binary.LittleEndian.Uint64(length[:])), decoding: true}
	if _, err := io.ReadFull(r, c.data); err != nil {
		return err
	}
	message.code(&c)
	return nil
}

// codec encodes or decodes, so that one list of fields serves both.
type codec struct {
	data     []byte
	decoding bool
}

func (p *Plan) code(c *codec) {
	codeString(c, &p.Program)
	codeList(c, &p.Args, codeString)
	codeList(c, &p.Env, codeString)
	codeString(c, &p.Dir)
	codeList(c, &p.Read, codeString)
	codeList(c, &p.Write, codeString)
	codeList(c, &p.Links, codeLink)
	codeList(c, &p.Roots, codeRoot)
	codeBool(c, &p.HostNetwork)
	codeList(c, &p.Listen, codeAddress)
	codeNumber(c, &p.Limits.Memory)
	codeNumber(c, &p.Limits.Disk)
	codeNumber(c, &p.Limits.Processes)
	codeBool(c, &p.HasInput)
	codeBool(c, &p.Lasting)
}

func (r *Report) code(c *codec) {
	codeNumber(c, &r.Status)
	codeNumber(c, &r.Passed)
	codeBool(c, &r.Stopped)
	codeString(c, &r.Failure.Step)
	codeNumber(c, &r.Failure.Root)
	codeString(c, &r.Failure.Cause)
	codeNumber(c, &r.Failure.Errno)
	codeString(c, &r.Failure.Remedy)
}

func codeLink(c *codec, link *Link) {
	codeString(c, &link.Path)
	codeString(c, &link.Target)
}

func codeRoot(c *codec, root *Root) {
	codeString(c, &root.Path)
	codeNumber(c, &root.Device)
	codeNumber(c, &root.Inode)
	codeString(c, &root.Layers)
	codeList(c, &root.Hidden, codeHidden)
	codeList(c, &root.Absent, codeString)
	codeList(c, &root.ReadOnly, codeString)
}

func codeHidden(c *codec, hidden *Hidden) {
	codeString(c, &hidden.Path)
	codeNumber(c, &hidden.Mode)
	codeNumber(c, &hidden.Size)
	codeTime(c, &hidden.ModTime)
}

func codeAddress(c *codec, address *Address) {
	codeString(c, &address.IP)
	codeNumber(c, &address.Port)
}

func codeNumber[T ~int | ~int64 | ~uint16 | ~uint32 | ~uint64 | ~uintptr](c *codec, number *T) {
	if !c.decoding {
		c.data = binary.AppendUvarint(c.data, uint64(*number))
		return
	}
	value, size := binary.Uvarint(c.data)
	c.data = c.data[size:]
	*number = T(value)
}

func codeBool(c *codec, value *bool) {
	number := 0
	if *value {
		number = 1
	}
	codeNumber(c, &number)
	if c.decoding {
		*value = number == 1
	}
}

func codeTime(c *codec, value *time.Time) {
	seconds := value.Unix()
	nanoseconds := int64(value.Nanosecond())
	codeNumber(c, &seconds)
	codeNumber(c, &nanoseconds)
	if c.decoding {
		*value = time.Unix(seconds, nanoseconds)
	}
}

func codeString(c *codec, text *string) {
	length := len(*text)
	codeNumber(c, &length)
	if !c.decoding {
		c.data = append(c.data, *text...)
		return
	}
	*text = string(c.data[:length])
	c.data = c.data[length:]
}

func codeList[T any](c *codec, list *[]T, codeItem func(*codec, *T)) {
	length := len(*list)
	codeNumber(c, &length)
	if c.decoding {
		*list = make([]T, length)
	}
	for i := range *list {
		codeItem(c, &(*list)[i])
	}
}
