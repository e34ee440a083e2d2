# SPDX-License-Identifier: GPL-3.0-or-later
"""An ext4 file system on a loop device."""

from pathlib import Path

from .shell import run

SIZE = "64M"
READ = 'mount -t ext4 "$1" "$2" && if [ -e "$2/$3" ]; then cat "$2/$3"; fi'


class Disk:
    """Nodes that mount it at once share one kernel's view of it: two writers show, and corrupt nothing."""

    def __init__(self, image):
        self._image = image
        run("mkfs.ext4", "-q", image, SIZE)
        self.device = run("losetup", "--find", "--show", image).stdout.strip()
        self._holder = Path(self.device).open("rb")  # noqa: SIM115
        # Detaching a device that is open takes effect at its last close, however this process ends.
        run("losetup", "--detach", self.device)

    def read(self, name):
        return run("unshare", "--mount", "sh", "-c", READ, "sh", self.device, self._image.parent, name).stdout

    def damage(self):
        """Overwrite the superblock, so that the file system cannot be mounted."""
        run("dd", "if=/dev/zero", f"of={self.device}", "bs=4096", "count=1", "conv=fsync")

    def destroy(self):
        self._holder.close()
        self._image.unlink()
