"""From matches to a clean-up. Each part builds on those before it.

- `versions` compares what two matching files hold.
- `files` looks at a file on its disk: its links, its attributes and its companions.
- `groups` builds the groups, chooses their representatives and finds their spare files.
- `grouping` holds a library's groups, and is where the commands and the review begin.
- `choices` records what a person keeps and removes, and checks that before it is used.
"""
