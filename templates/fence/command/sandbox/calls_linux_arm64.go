package sandbox

var olderMetadataCalls, olderRenameCalls []uint32
