# Written by `signet connect`, which replaces any edit. `signet disconnect` removes it.
name: signet
description: Brings Signet's memory to each prompt.
