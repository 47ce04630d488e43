"""The interface's text in other languages, as gettext catalogues."""
