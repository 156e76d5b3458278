<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-rewind-run">
    <comment>Rewind run</comment>
    <icon name="rewind"/>
    <glob pattern="*.rwd"/>
  </mime-type>
</mime-info>
