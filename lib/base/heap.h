/* How the C library's heap grows. */
#pragma once

/*
 * For a process that is about to fill some megabytes once and then exit: a fault for each small
 * page would take a quarter of its time. Call it before any thread starts.
 */
void heap_use_huge_pages(void);
