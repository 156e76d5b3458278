/* Hashes each output as the Nix archive (NAR) that it would be. Done here, the hashes are part of
 * the run, and of every fork and trial of it. */
#pragma once

/* Takes ABI_NIX_OUTPUTS out of the root. */
void builder_take_outputs(void);
/* Reports each output's NAR hash, or ends the run if Nix would not accept one. */
void builder_report_outputs(void);
