"""The benchmark of scripts/bench. docs/performance.md has its method.

    subjects  the collectors, behind one interface
    meters    processor time, memory, queries, system calls and allocations of a subject
    scenes    what is measured in the lab's guest
    native    the same comparison outside the lab, on a generated tree
    report    the tables
"""
