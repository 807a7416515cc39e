package sandbox

var olderMetadataCalls []uint32
