# The name is generic, so start-up checks that no other distribution has taken it.
OWNER = "descant"
