// Runs the command in COMMAND until the file in CUE appears, and then does to it what closing its console does:
// Windows calls the program's handlers on a new thread, and ends the program once they return or five seconds pass.
// Fails if it took the five seconds.

#include <stdlib.h>
#include <windows.h>

enum { GRACE_MS = 5000, POLL_MS = 20, NOT_STARTED = 98, TOO_SLOW = 99 };

int main(void) {
    STARTUPINFOA startup = {
        .cb = sizeof startup,
        .dwFlags = STARTF_USESTDHANDLES,
        .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
        .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
        .hStdError = GetStdHandle(STD_ERROR_HANDLE),
    };
    PROCESS_INFORMATION child;
    FARPROC handlers = GetProcAddress(GetModuleHandleA("kernelbase.dll"), "CtrlRoutine");
    if (!handlers || !CreateProcessA(NULL, getenv("COMMAND"), NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) {
        return NOT_STARTED;
    }
    while (GetFileAttributesA(getenv("CUE")) == INVALID_FILE_ATTRIBUTES) {
        Sleep(POLL_MS);
    }

    LPTHREAD_START_ROUTINE routine = (LPTHREAD_START_ROUTINE)handlers;
    HANDLE thread = CreateRemoteThread(child.hProcess, NULL, 0, routine, (void *)CTRL_CLOSE_EVENT, 0, NULL);
    DWORD outcome = WaitForSingleObject(thread, GRACE_MS);
    TerminateProcess(child.hProcess, EXIT_FAILURE);
    WaitForSingleObject(child.hProcess, INFINITE);
    return outcome == WAIT_OBJECT_0 ? EXIT_SUCCESS : TOO_SLOW;
}
