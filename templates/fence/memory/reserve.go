package memory

import (
	"context"
	"errors"
	"fmt"

	"github.com/fencegen/fencegen/templates/fence/guard"
)

// unreserved is the memory that any command may use without waiting for it.
const unreserved = 1 << 20

// reservationError ends a transaction that needs more bytes of memory than its call has reserved.
// The call cannot wait for them there, since it would hold up the calls that have memory.
type reservationError int64

func (e reservationError) Error() string {
	return fmt.Sprintf("the command needs %d bytes of memory", int64(e))
}

// checkReserved must come before a command loads a file, and before it changes anything.
func (c command) checkReserved(needed int64) error {
	if needed > c.reserved {
		return reservationError(needed)
	}
	return nil
}

// withEnoughMemory repeats a transaction until the call has reserved the memory that it needs.
func withEnoughMemory(ctx context.Context, call *guard.Call, transact func(reserved int64) error) error {
	reserved := int64(unreserved)
	for {
		err := transact(reserved)
		needed, tooLittle := errors.AsType[reservationError](err)
		if !tooLittle {
			return err
		}
		// The margin lets the file grow a little in the meantime.
		reserved = int64(needed) + unreserved
		if err := call.Reserve(ctx, reserved); err != nil {
			return err
		}
	}
}
