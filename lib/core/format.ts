/** The version of every stored format: run logs, fleet logs and queued jobs. */
export const FORMAT = 1;

/** Ids name folders, so none may be `.` or `..`. */
export const ID_PATTERN = /^(?!\.+$)[\w.-]{1,200}$/;
