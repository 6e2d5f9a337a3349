# The last migration stands for a pull request, though this repository has merged it.
since: none
